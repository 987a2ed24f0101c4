"""Reads one cell as what a field can hold: a text, a list of passages, or a chat."""

import re
from typing import Any

from study.database import to_json
from study.files.values import CellValue, as_text, unfolded
from study.messages import Content, Turn

_OPENS_A_LIST = re.compile(r"""\s*\[\s*(["'{]|\]\s*$|np\.str_)""")
# OpenAI's names, ShareGPT's and LangChain's.
_TURN_KEYS = (("role", "content"), ("from", "value"), ("type", "content"))
_SPEAKERS = {"human": "user", "gpt": "assistant", "ai": "assistant"}
_PASSAGE_KEYS = ("text", "content", "page_content", "context")


def as_chat(cell: CellValue) -> list[Turn] | None:
    """Every turn, if the cell holds a chat, also one that was written out as JSON or Python."""
    items = _unfolded(cell)
    items = items if isinstance(items, list) else [items]
    turns = [turn for item in items if (turn := _turn(item))]
    return turns if turns and len(turns) == len(items) else None


def as_content(cell: CellValue) -> Content:
    """A chat, a list of passages, or else the text as it was typed."""
    items = _unfolded(cell)
    if chat := as_chat(items):
        return chat
    if isinstance(items, list):
        return [passage for item in items if (passage := _passage(item)).strip()] or ""
    return _passage(cell)


def _unfolded(cell: CellValue) -> CellValue:
    """The list of texts or objects that a cell spells out. A citation such as "[1]" stays text."""
    return unfolded(cell) if isinstance(cell, str) and _OPENS_A_LIST.match(cell) else cell


def _turn(item: Any) -> Turn | None:
    if not isinstance(item, dict):
        return None
    for who, what in _TURN_KEYS:
        role, calls = item.get(who), item.get("tool_calls")
        if who == "type" and role not in ("human", "ai", "system", "tool"):
            continue
        if isinstance(role, str) and (what in item or calls):
            said = item.get(what)
            parts = [*map(_part, said if isinstance(said, list) else [said])]
            parts += [f"Tool calls: {to_json(calls)}"] if calls else []
            return Turn(role=_SPEAKERS.get(role, role), content="\n".join(filter(None, parts)))
    return None


def _part(part: Any) -> str:
    """The text of a message's block: none for thinking, a placeholder for an image or a file."""
    if not isinstance(part, dict):
        return _passage(part)
    block = str(part.get("type"))
    if block in ("thinking", "redacted_thinking", "reasoning"):
        return ""
    return f"[{block}]" if re.search("image|audio|file", block) else _passage(part)


def _passage(item: Any) -> str:
    if isinstance(item, dict):
        text = next((item[key] for key in _PASSAGE_KEYS if isinstance(item.get(key), str)), None)
        if text is not None:
            return as_text(f"{item['title']}\n{text}" if item.get("title") else text)
    return as_text(to_json(item) if isinstance(item, list | dict) else item)


def text_or_chat(chat: list[Turn], role: str) -> Content:
    """The text of a chat that is a single message by `role`; any other chat as it is."""
    return chat[0]["content"] if [turn["role"] for turn in chat] == [role] else chat


def message_text(cell: CellValue, role: str) -> str:
    """A text, or in a list of chat messages the text of the last one that `role` wrote."""
    chat = None if isinstance(cell, str) else as_chat(cell)
    own = [turn["content"] for turn in chat or () if turn["role"] == role]
    return own[-1] if own else as_text(cell)
