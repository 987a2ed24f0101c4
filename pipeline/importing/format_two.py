"""Recognises the answers that format 2 stored, by reading chats and passages as it did.

It read less than a file held, and made ids from what it read. So its readers must never change.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pipeline.importing.layout import ImportLayout
from pipeline.importing.row_reader import CellReaders, RowReader
from study import Answer, Content, Study, Turn, UserError, count, log
from study.database import to_json
from study.files import CellValue, Rows, as_text
from study.files.contents import spelt_out
from study.messages import Text, ToolCall, ToolResult, is_chat, passages, turns

_TOPIC = "import.format-2"
"""The migration leaves a note under this topic in a study that has such answers."""
_TURN_KEYS = (("role", "content"), ("from", "value"), ("type", "content"))
_SPEAKERS = {"human": "user", "gpt": "assistant", "ai": "assistant"}
_ESCAPES = {code: f"_x{code:04X}_" for code in range(32) if code not in (9, 10)}
_PASSAGE_KEYS = ("text", "content", "page_content", "context")


class FormatTwo:
    """Follows one file's rows. In a study that began in a later format it does nothing."""

    def __init__(self, study: Study, layout: ImportLayout) -> None:
        self._study, self._name, self._options = study, layout.table.name, layout.options
        self._reader = RowReader(layout, study, CellReaders(_as_chat, _as_content, _message_text))
        self._applies, self._kept = bool(study.notes.all(_TOPIC)), set[str]()

    def recognised(self, rows: Rows, scopes: Sequence[str], answers: list[Answer]) -> list[Answer]:
        """The rows' answers, with the stored one in place of each that format 2 imported.

        `--replace` stores the fuller reading under the old id. As that outdates labels, it does so
        only where annotators missed something, or with `--keep-labels`.
        """
        if not self._applies:
            return answers
        earlier = self._earlier(self._as_read(rows), scopes)
        stored, found = self._study.answers.get(each.id for each in earlier if each), []
        for then, answer in zip(earlier, answers, strict=True):
            before = stored.get(then.id) if then else None
            if before and then and _alike(before, then) and not _alike(before, answer):
                better = self._options.keep_labels or _lost_something(before, answer)
                if self._options.replace and better:
                    answer = _renamed(answer, before)
                else:
                    self._kept.add(before.id)
                    answer = replace(before, units=(), in_frame=True)
            elif before and _alike(before, answer) and not _alike(then or answer, answer):
                answer = _renamed(answer, before)
            found.append(answer)
        return found

    def texts(self, rows: Rows, role: str) -> list[Content | None]:
        """Each row's answer as format 2 read it, for a file that repeats it beside verdicts."""
        with suppress(UserError):
            if self._applies:
                return [*self._reader.answers_in(self._as_read(rows), role)]
        return [None] * len(rows)

    def warn(self) -> None:
        if self._kept:
            log.warning(
                f"{self._name}: {count(len(self._kept), 'answer')} stay as labelaudit 0.1 read "
                "them, with less of their chats, passages or texts. --replace stores the whole "
                "where text was lost, which outdates its labels; with --keep-labels, everywhere."
            )

    def _as_read(self, rows: Rows) -> Rows:
        """Of a workbook, it dropped carriage returns, and left other control characters escaped."""
        if ".xls" not in self._name.lower():
            return rows

        def as_read(cell: CellValue) -> str:
            return str(cell).translate(_ESCAPES).replace("_x000D_", "")

        return [row._replace(cells={k: as_read(x) for k, x in row.cells.items()}) for row in rows]

    def _earlier(self, rows: Rows, scopes: Sequence[str]) -> list[Answer | None]:
        """Each row's answer as format 2 read it, or None where that would have refused the row."""
        with suppress(UserError):
            return [*self._reader.answers(rows, scopes)]
        if len(rows) == 1:
            return [None]
        return [self._earlier([row], scopes[at : at + 1])[0] for at, row in enumerate(rows)]


def _renamed(answer: Answer, stored: Answer) -> Answer:
    """A question's id is made from its text too, and other systems' answers share it."""
    question = replace(answer.question, id=stored.question.id)
    return replace(answer, id=stored.id, question=question)


def _alike(stored: Answer, answer: Answer) -> bool:
    return replace(_renamed(answer, stored), units=stored.units, in_frame=stored.in_frame) == stored


def _as_chat(cell: CellValue) -> list[Turn] | None:
    items = spelt_out(cell)
    items = items if isinstance(items, list) else [items]
    chat = [turn for item in items if (turn := _turn(item))]
    return chat if chat and len(chat) == len(items) else None


def _as_content(cell: CellValue) -> Content:
    items = spelt_out(cell)
    if chat := _as_chat(items):
        return chat
    if isinstance(items, list):
        return [passage for item in items if (passage := _passage(item)).strip()] or ""
    return _passage(cell)


def _message_text(cell: CellValue, role: str) -> str:
    messages = [cell] if isinstance(cell, dict) else cell if isinstance(cell, list) else []
    own = [each for each in messages if isinstance(each, dict) and each.get("role") == role]
    content = own[-1].get("content") if own else cell
    if own and isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict) and part.get("type") == "text"]
        content = "\n".join(as_text(part.get("text")) for part in parts)
    return as_text(content)


def _lost_something(stored: Answer, answer: Answer) -> bool:
    """Whether the answer as it is read now has a word that the stored one lacks."""
    return bool(_words(answer) - _words(stored))


def _words(answer: Answer) -> set[str]:
    contents = (answer.content(name) for name in {"question", "answer", *answer.fields})
    text = " ".join(each for content in contents for each in _texts(content))
    # Format 2 kept a call's arguments as JSON inside JSON, with their escapes.
    text = re.sub(r"\\+u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), text)
    return set(re.findall(r"\w+", re.sub(r"\\+[nrt]|\[[^][]*, not shown\]", " ", text)))


def _texts(content: Content) -> Iterator[str]:
    if not is_chat(content):
        yield from (each.text for each in passages(content))
        return
    for part in (part for turn in turns(content) for part in turn.parts):
        if isinstance(part, Text | ToolCall):
            yield part.text if isinstance(part, Text) else f"{part.name} {part.arguments}"
        if isinstance(result := getattr(part, "result", part), ToolResult):
            yield f"{result.content} {'is_error' * result.is_error}"


def _turn(item: Any) -> Turn | None:
    for who, what in _TURN_KEYS if isinstance(item, dict) else ():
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
    block = str(part.get("type")) if isinstance(part, dict) else ""
    if block in ("thinking", "redacted_thinking", "reasoning"):
        return ""
    return f"[{block}]" if re.search("image|audio|file", block) else _passage(part)


def _passage(item: Any) -> str:
    if isinstance(item, dict):
        text = next((item[key] for key in _PASSAGE_KEYS if isinstance(item.get(key), str)), None)
        if text is not None:
            return as_text(f"{item['title']}\n{text}" if item.get("title") else text)
    return as_text(to_json(item) if isinstance(item, list | dict) else item)
