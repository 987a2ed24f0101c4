"""Reads one cell as what a field can hold: a text, a list of passages, or a chat."""

import re
from typing import Any

from study.files.chats import read_chat
from study.files.table import FileRow
from study.files.values import CellValue, as_json, as_text, unfolded
from study.messages import Content, Turn, turns

_OPENS_A_LIST = re.compile(r"""\s*\[\s*(["'{]|\]\s*$|np\.str_)""")
_PASSAGE_KEYS = {
    "text": "text content page_content context pageContent chunk_text",
    "id": "id doc_id document_id chunk_id id_ metadata.id metadata.doc_id metadata.chunk_id",
    "source": "source url uri doc_uri filename metadata.source metadata.url metadata.doc_uri",
}


def as_chat(cell: CellValue) -> list[Turn] | None:
    """Every turn, if the cell holds a chat, also one that was written out as JSON or Python."""
    items = spelt_out(cell)
    if not isinstance(items, list | dict):
        return None
    return read_chat(items if isinstance(items, list) else [items])


def as_content(cell: CellValue) -> Content:
    """A chat, a list of passages, or else the text as it was typed.

    A blank passage keeps its place, so that a citation by number still points at the right one.
    """
    items = spelt_out(cell)
    if chat := as_chat(items):
        return chat
    found = list(map(_passage, items if isinstance(items, list) else [cell]))
    if any(len(each) > 1 for each in found):
        return found
    texts = [each["text"] for each in found]
    if isinstance(items, list):
        return texts if "".join(texts).strip() else ""
    return texts[0]


def message_text(cell: CellValue, role: str) -> str:
    """A text, or of a chat the last message by `role`, with its reasoning between tags."""
    chat = None if isinstance(cell, str) else as_chat(cell)
    own = [turn for turn in chat or () if turn["role"] == role]
    if not own:
        return as_text(cell)
    thought = own[-1].pop("reasoning_content", "")
    text = own[-1]["content"] or turns(own[-1:])[0].text
    return f"<think>{thought}</think>{text}" if thought else text


def spelt_out(cell: CellValue) -> CellValue:
    """The list of texts or objects that a cell spells out. A citation such as "[1]" stays text."""
    return unfolded(cell) if isinstance(cell, str) and _OPENS_A_LIST.match(cell) else cell


def _passage(item: Any) -> dict[str, str]:
    """The fields of a `Passage` that it has. An object with no text is given as its JSON."""
    if not isinstance(item, dict):
        return {"text": as_text(as_json(item) if isinstance(item, list) else item)}
    row, found = FileRow(0, item["kwargs"] if {"lc", "kwargs"} <= item.keys() else item), {}
    for field, names in _PASSAGE_KEYS.items():
        texts = (cell for cell in map(row.get, names.split()) if isinstance(cell, str))
        if (text := next(texts, None)) or (text == "" and field == "text"):
            found[field] = as_text(text)
    if "text" not in found:
        return {"text": as_text(as_json(item))}
    if item.get("title"):
        found["text"] = as_text(f"{item['title']}\n{found['text']}")
    return found
