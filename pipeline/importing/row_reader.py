"""Turns a table's rows into questions and answers, each with an id."""

import hashlib
import json
import logging
import shlex
from collections import Counter
from dataclasses import replace
from typing import Any

from pipeline.importing.layout import ImportLayout
from pipeline.importing.options import ImportOptions
from pipeline.importing.roles import SIDES, answer_roles
from pipeline.thinking import spoken
from study import Answer, Question, UserError
from study.files import (
    USUAL_NAMES,
    CellError,
    CellValue,
    FileRow,
    FileTable,
    as_name,
    as_references,
    as_text,
    column_key,
    shown,
)
from study.files.contents import as_chat, as_content
from study.records import DEFAULT_NAME, Content, Turn, transcript
from study.task import QA

_LONGEST_NAME = 200
_PIPES = "references with '|' in them, kept whole. To split them, pass --reference-separator '|'"
_LISTS = (
    "a list for an answer, joined with commas. To take its first item, pass --answer-lists first"
)
_NO_TEXT = "no answer's text, so judges and annotators would see none. Labels can still be imported"
_THINKING = (
    "a model's thinking in the answer, where it will be graded too. To take it out, pass "
    "--strip-thinking, with --replace once the answers are stored"
)
_SECOND_HEADER = "what look like the names of columns. If it is a second header, delete it"
_TOTALS = ("total", "sum", "mean", "average", "```")
_NO_ANSWER = "no answer, and looks like a total or a footer. If it is one, delete it"
_FORMATTED = (
    "a formatted number or date in {!r}, which is read by its value: 71% as 0.71, and 14 July with "
    "a year. To keep it as shown, save the sheet as CSV"
)
_NULLS = "null for an answer, taken as an empty answer"


def question_id_for(text: str) -> str:
    """The id of a question that came without one. Every system's answer to it shares the id."""
    return "q" + _digest(" ".join(text.split()))


def _digest(*texts: str) -> str:
    return hashlib.sha256("\x1f".join(texts).encode()).hexdigest()[:12]


def required_name(cell: CellValue) -> str:
    if name := as_name(cell):
        return name
    raise CellError("the cell is empty. Fill it in, or remove the row.")


class RowReader:
    """Reads the rows of one file in order, remembering the ids so far and what was odd."""

    def __init__(self, table: FileTable, layout: ImportLayout, options: ImportOptions) -> None:
        self._table, self._layout, self._options = table, layout, options
        self._columns, self._task = layout.columns, layout.task
        self._first_rows: dict[str, int] = {}
        self._repeats: Counter[str] = Counter()
        self._oddities: dict[str, list[int]] = {}

    def question(self, row: FileRow, question_id: str = "") -> Question:
        text = transcript(self._content(row, "question"))
        references = self._table.read(row, self._columns.get("references"), self._references)
        raw = row.get(self._columns.get("references"))
        if isinstance(raw, str) and "|" in raw and references == (as_name(raw),):
            self._note(_PIPES, row)
        for role in self._columns.keys() & self._task.fields.keys():
            if self._table.number_format(row, self._columns[role]):
                self._note(_FORMATTED.format(self._columns[role]), row)
        question_id = question_id or self._name(row, "question_id") or question_id_for(text)
        dataset = self._options.dataset or self._name(row, "dataset") or DEFAULT_NAME
        return Question(question_id, text, references, dataset)

    def answer(self, row: FileRow, scope: str = "") -> Answer:
        """`scope` is the row's criterion, where an answer has a row for each."""
        question = self.question(row)
        answers = {role: self.answer_in(row, role) for role in answer_roles(self._task)}
        text, fields = transcript(next(iter(answers.values()))), self._fields(row, answers)
        if not (self._first_rows or self._repeats) and _names_columns(
            question.text, *question.references, text
        ):
            self._note(_SECOND_HEADER, row)
        groups = {
            name: value
            for name, column in self._layout.groups.items()
            if (value := self._table.read(row, column, as_name))
        }
        pairing = " vs ".join(groups[side] for side in SIDES) if {*SIDES} <= groups.keys() else ""
        system = self._options.system or self._name(row, "system") or pairing or DEFAULT_NAME
        if "id" in self._columns:
            answer_id = self.given_id(row, scope)
        else:
            more = [json.dumps([fields, groups], sort_keys=True)] if fields or groups else []
            texts = (system, question.dataset, question.text, *question.references, text, *more)
            answer_id = self._options.id_prefix + self.numbered(_digest(*texts), scope)
        if not text and (question.text or answer_id).strip(" :").lower() in _TOTALS:
            self._note(_NO_ANSWER, row)
        if not (self._task.is_qa or self._name(row, "question_id")):
            # One instruction about many documents is many questions. With neither, none is shared.
            asked = f"{question.text} {transcript(fields.get('context', ''))}".strip()
            question = replace(question, id=question_id_for(asked or answer_id))
        return Answer(answer_id, question, text, system, fields=fields, groups=groups)

    def answer_in(self, row: FileRow, role: str) -> Content:
        """The answer, or one of a pair's. It is empty in a file without texts."""
        content: Any = self._as_given(row, self._columns.get(role))
        if isinstance(content, str):
            return self._spoken(row, content)
        return [
            Turn(role=x["role"], content=self._spoken(row, x["content"]))
            if x["role"] == "assistant"
            else x
            for x in content
        ]

    def _spoken(self, row: FileRow, text: str) -> str:
        """A model's text, less its thinking if that is to go."""
        said = spoken(text)
        if said == text or self._options.strip_thinking:
            return said
        self._note(_THINKING, row)
        return text

    def _as_given(self, row: FileRow, column: str | None) -> Content:
        if column is None:
            self._note(_NO_TEXT, row)
            return ""
        if column in self._table.header and column not in row.cells:
            raise UserError(
                f"{self._table.where(row)} has no {column!r}. Add it, empty if the answer is "
                "empty, or remove the row."
            )
        cell = row.get(column)
        if cell is None:
            self._note(_NULLS, row)
        elif not self._task.is_qa and (chat := self._table.read(row, column, as_chat)):
            return _lone(chat, "assistant")
        elif not self._task.is_qa and isinstance(cell, dict):
            return as_content(cell)
        elif isinstance(cell, list) and len(cell) > 1 and self._options.answer_lists is None:
            self._note(_LISTS, row)
        return self._table.read(row, column, self._answer_text)

    def given_id(self, row: FileRow, scope: str = "") -> str:
        """The row's id, which may stand once in the file, or once in each `scope`."""
        column = self._columns["id"]
        given = self._table.read(row, column, required_name)
        key = f"{scope}\x1f{given}" if scope else given
        if key in self._first_rows:
            fix = "Give each row an id of its own, or remove one."
            if {"question", "answer"} <= self._columns.keys():
                flag = shlex.quote(f"question_id={column}")
                fix += f" If this column numbers the questions, pass --column {flag}."
            raise UserError(
                f"{self._table.where(row, column)}: duplicate id {shown(given)}, also in "
                f"{self._table.unit} {self._first_rows[key]}. {fix}"
            )
        self._first_rows[key] = row.number
        return self._options.id_prefix + given

    def numbered(self, made_id: str, scope: str = "") -> str:
        """The id itself the first time, then with -2, -3 and so on."""
        self._repeats[scope + made_id] += 1
        count = self._repeats[scope + made_id]
        return made_id if count == 1 else f"{made_id}-{count}"

    def warn(self) -> None:
        name, unit = self._table.name, self._table.unit
        for oddity, rows in self._oddities.items():
            more = f" and {len(rows) - 1:,} more have" if len(rows) > 1 else " has"
            logging.getLogger("labelaudit").warning(f"{name}: {unit} {rows[0]}{more} {oddity}.")

    def _fields(self, row: FileRow, answers: dict[str, Content]) -> dict[str, Content]:
        """What `Answer.fields` holds: all but a plain question and a plain answer."""
        if self._task.is_qa and self._task.fields == QA.fields:
            return {}
        fields = {role: self._content(row, role) for role in ("question", "context")} | answers
        for name, column in self._layout.show.items():
            fields[name] = self._table.read(row, column, as_content)
        return {
            name: content
            for name, content in fields.items()
            if content and not (name in ("question", "answer") and isinstance(content, str))
        }

    def _content(self, row: FileRow, role: str) -> Content:
        def read(cell: CellValue) -> Content:
            if role != "question":
                content = as_content(cell)
            elif self._task.is_qa:
                content = message_text(cell, "user")
            else:
                chat = as_chat(cell)
                plain = cell if isinstance(cell, str) else as_content(cell)
                content = _lone(chat, "user") if chat else plain
            if role == "question" and role in self._task.needs and not transcript(content).strip():
                raise CellError("the question is missing. Add it, or remove the row.")
            return as_text(content) if isinstance(content, str) else content

        content = self._table.read(row, self._columns.get(role), read)
        # A retriever may find nothing, and an answer to that can still be judged.
        if role in self._task.needs and not content:
            self._note(f"no {role}", row)
        return content

    def _note(self, oddity: str, row: FileRow) -> None:
        self._oddities.setdefault(oddity, []).append(row.number)

    def _name(self, row: FileRow, role: str) -> str:
        if role not in self._columns:
            return ""
        name = self._table.read(row, self._columns[role], as_name)
        if role == "system" and (len(name) > _LONGEST_NAME or name.startswith("You are ")):
            raise UserError(
                f"{self._table.where(row, self._columns[role])}: {shown(name)} looks like a "
                "prompt, not a system's name. Pass --system NAME, or --column system=COLUMN."
            )
        return name

    def _references(self, cell: CellValue) -> tuple[str, ...]:
        references = as_references(cell, self._options.reference_separator)
        if references or "references" not in self._task.needs:
            return references
        raise CellError("the reference is missing. Add at least one, or remove the row.")

    def _answer_text(self, cell: CellValue) -> str:
        if isinstance(cell, list) and not any(isinstance(item, dict) for item in cell):
            items = cell[:1] if self._options.answer_lists == "first" else cell
            return as_text(", ".join(map(as_text, items)))
        return message_text(cell, "assistant")


def _names_columns(*texts: str) -> bool:
    usual = {column_key(name) for names in USUAL_NAMES.values() for name in names}
    return sum(column_key(text[:50]) in usual for text in texts) > 1


def _lone(chat: list[Turn], role: str) -> Content:
    """One message of the expected speaker is just a text."""
    return chat[0]["content"] if [turn["role"] for turn in chat] == [role] else chat


def message_text(cell: CellValue, role: str) -> str:
    """A text, or in a list of chat messages the text of the last one that `role` wrote."""
    messages = [cell] if isinstance(cell, dict) else cell if isinstance(cell, list) else []
    own = [each for each in messages if isinstance(each, dict) and each.get("role") == role]
    if not own:
        return as_text(cell)
    content = own[-1].get("content")
    if isinstance(content, list):
        parts = [part for part in content if isinstance(part, dict) and part.get("type") == "text"]
        content = "\n".join(as_text(part.get("text")) for part in parts)
    return as_text(content)
