"""Turns a table's rows into questions and answers, each with an id."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product, repeat
from typing import NamedTuple

from judge.thinking import split_thinking
from pipeline.importing.ids import RowIds, answer_id_for, question_id_for
from pipeline.importing.layout import ImportLayout
from pipeline.importing.roles import answer_roles
from study import DEFAULT_NAME, SIDES, Answer, Content, Question, Study, UserError, log, transcript
from study.files import USUAL_KEYS, CellError, CellValue, as_name, as_references, as_text, shown
from study.files.contents import as_chat, as_content, message_text
from study.files.table import FileRow, Rows, cells_in, column_key
from study.messages import NOT_SHOWN, Turn, text_or_chat
from study.recurring import once_each
from study.thinking import Thought

BATCH_ROWS = 2_000
_LONGEST_NAME = 200
_PIPES = "references with '|' in them, kept whole. To split them, pass --reference-separator '|'"
_LISTS = (
    "a list for an answer, joined with commas. To take its first item, pass --answer-lists first"
)
_NO_TEXT = "no answer's text, so judges and annotators would see none. Labels can still be imported"
_THINKING = (
    "a model's thinking in the answer, which is taken out. `labelaudit export STUDY thinking` "
    "shows it, and --grade-thinking leaves it in"
)
_STORED_THINKING = (
    "a model's thinking in an answer that is stored with it, where it is graded too. To take it "
    "out, pass --strip-thinking --replace"
)
_ONLY_THINKING = "nothing but thinking, as when a token limit cuts it off, and so an empty answer"
_EXCLUDE = "`labelaudit exclude STUDY {}` takes it out"
_SECOND_HEADER = f"what look like the names of columns. If it is a second header, {_EXCLUDE}"
_TOTALS = ("total", "sum", "mean", "average", "```")
_NO_ANSWER = f"no answer, and looks like a total or a footer. If it is one, {_EXCLUDE}"
_FORMATTED = (
    "a formatted number or date in {!r}, which is read by its value: 71% as 0.71, and 14 July with "
    "a year. To keep it as shown, save the sheet as CSV"
)
_ATTACHED = "an image or a document, of which annotators and judges will see only a placeholder"
_NULLS = "null for an answer, taken as an empty answer"


class CellReaders(NamedTuple):
    as_chat: Callable[[CellValue], list[Turn] | None]
    as_content: Callable[[CellValue], Content]
    message_text: Callable[[CellValue, str], str]


_PRESENT = CellReaders(as_chat, as_content, message_text)


class RowReader:
    """Reads one file's rows in batches, remembering what was odd.

    It goes through a batch column by column, which is several times faster than row by row.
    """

    def __init__(
        self, layout: ImportLayout, study: Study | None = None, cells: CellReaders = _PRESENT
    ) -> None:
        self._layout, self._study, self._cells = layout, study, cells
        self._table, self._options = layout.table, layout.options
        self._columns, self._task = layout.columns, layout.task
        self._thoughts: dict[int, dict[str, tuple[str, str]]] = {}
        self.ids = RowIds(layout)
        self._at_start = True
        self._oddities: dict[str, list[int]] = {}

    def questions(self, rows: Rows) -> list[Question]:
        texts = list(map(transcript, self._contents(rows, "question")))
        column = self._columns.get("references")
        references = self._table.read_each(rows, column, self._references)
        for row, cell, read in zip(rows, cells_in(rows, column), references, strict=True):
            if isinstance(cell, str) and "|" in cell and read == (as_name(cell),):
                self._note(_PIPES, row)
        if formatted := self._table.number_format:
            for role, row in product(self._columns.keys() & self._task.fields.keys(), rows):
                if formatted(row, self._columns[role]):
                    self._note(_FORMATTED.format(self._columns[role]), row)
        ids, datasets = self._names(rows, "question_id"), self._names(rows, "dataset")
        return once_each(_question, list(zip(ids, texts, references, datasets, strict=True)))

    def answers(self, rows: Rows, scopes: Sequence[str] = ()) -> list[Answer]:
        """`scopes` are the rows' criteria, where an answer has a row for each."""
        groups, self._thoughts = self._groups(rows), {}
        questions = self.questions(rows)
        names = zip(self._names(rows, "system"), groups, strict=True)
        systems = [name or _pairing(own) or DEFAULT_NAME for name, own in names]
        said = {role: self._to_grade(rows, role, systems) for role in answer_roles(self._task)}
        texts, fields = list(map(transcript, next(iter(said.values())))), self._fields(rows, said)
        if "id" in self._columns:
            ids = self.ids.given(rows, scopes)
        else:
            made = map(answer_id_for, systems, questions, texts, fields, groups)
            ids = self.ids.numbered(made, scopes)
        first = (questions[0].text, *questions[0].references, texts[0])
        if self._at_start and sum(column_key(text[:50]) in USUAL_KEYS for text in first) > 1:
            self._note(_SECOND_HEADER.format(shlex.quote(ids[0])), rows[0])
        self._at_start = False
        for row, answer_id, question, text in zip(rows, ids, questions, texts, strict=True):
            if not text and (question.text or answer_id).strip(" :").lower() in _TOTALS:
                self._note(_NO_ANSWER.format(shlex.quote(answer_id)), row)
        if not self._task.plain:
            for row, question, text, held in zip(rows, questions, texts, fields, strict=True):
                if NOT_SHOWN in f"{question.text}{text}{held}":
                    self._note(_ATTACHED, row)
            stated = self._names(rows, "question_id")
            questions = list(map(_with_context, questions, stated, fields, ids))
        return list(map(Answer, ids, questions, texts, systems, repeat(True), fields, groups))

    def thoughts(self, ids: Sequence[str]) -> list[Thought]:
        """What the last call of `answers` took out. `ids` are its answers' ids in the study."""
        every = ((at, *each) for at, own in self._thoughts.items() for each in own.items())
        return [Thought(ids[at], part, *texts) for at, part, texts in every]

    def answers_in(self, rows: Rows, role: str) -> list[Content]:
        """Each row's answer, or one of its pair's, as given. Empty in a file without texts."""
        column = self._columns.get(role)
        if self._task.plain and {*map(type, cells_in(rows, column))} == {str}:
            return [*self._table.read_each(rows, column, as_text)]
        return [self._as_given(row, column) for row in rows]

    def warn(self) -> None:
        name, unit = self._table.name, self._table.unit
        for oddity, rows in self._oddities.items():
            others = len(set(rows)) - 1
            more = f" and {others:,} more have" if others else " has"
            log.warning(f"{name}: {unit} {rows[0]}{more} {oddity}.")

    def _to_grade(self, rows: Rows, role: str, systems: Sequence[str]) -> list[Content]:
        """Each row's answer, less the thinking that is to be taken out."""
        contents, strip = self.answers_in(rows, role), self._options.strip_thinking
        for at, (said, thinking) in enumerate(map(split_thinking, contents)):
            if not thinking or strip is False:
                continue
            if strip is None and hash((systems[at], transcript(contents[at]))) in self._stored:
                self._note(_STORED_THINKING, rows[at])
                continue
            contents[at] = said
            self._thoughts.setdefault(at, {})[role] = (thinking, transcript(said))
            if strip is None:
                self._note(_THINKING, rows[at])
            if not said:
                self._note(_ONLY_THINKING, rows[at])
        return contents

    @cached_property
    def _stored(self) -> set[int]:
        """The hash of each stored answer's system and text."""
        answers, roles = self._study.answers.each() if self._study else (), answer_roles(self._task)
        return {hash((x.system, transcript(x.content(role)))) for x in answers for role in roles}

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
        elif not self._task.plain and (chat := self._table.read(row, column, self._cells.as_chat)):
            return text_or_chat(chat, "assistant")
        elif not self._task.plain and isinstance(cell, dict):
            return transcript(self._cells.as_content(cell))
        elif isinstance(cell, list) and len(cell) > 1 and self._options.answer_lists is None:
            self._note(_LISTS, row)
        return self._table.read(row, column, self._answer_text)

    def _fields(self, rows: Rows, answers: dict[str, list[Content]]) -> list[dict[str, Content]]:
        """What `Answer.fields` holds: all but a plain question and a plain answer."""
        if self._task.plain and self._task.fields.keys() <= {"question", "references", "answer"}:
            return [{} for _ in rows]
        fields = {role: self._contents(rows, role) for role in ("question", "context")} | answers
        for name, column in self._layout.show.items():
            read = self._table.read_each(rows, column, self._cells.as_content)
            fields[name] = self._without_reasoning(name, read)
        return [
            {
                name: content
                for name, content in zip(fields, contents, strict=True)
                if content and not (name in ("question", "answer") and isinstance(content, str))
            }
            for contents in zip(*fields.values(), strict=True)
        ]

    def _groups(self, rows: Rows) -> list[dict[str, str]]:
        groups: list[dict[str, str]] = [{} for _ in rows]
        for name, column in self._layout.groups.items():
            values = self._table.read_each(rows, column, as_name)
            for own, value in zip(groups, values, strict=True):
                if value:
                    own[name] = value
        return groups

    def _contents(self, rows: Rows, role: str) -> list[Content]:
        needed = role in self._task.needs

        def read(cell: CellValue) -> Content:
            if role != "question":
                content = self._cells.as_content(cell)
            elif self._task.plain:
                content = self._cells.message_text(cell, "user")
            else:
                chat = self._cells.as_chat(cell)
                plain = cell if isinstance(cell, str) else self._cells.as_content(cell)
                plain = transcript(plain) if isinstance(cell, dict) else plain
                content = text_or_chat(chat, "user") if chat else plain
            if role == "question" and needed and not transcript(content).strip():
                raise CellError("the question is missing. Add it, or remove the row.")
            return as_text(content) if isinstance(content, str) else content

        contents = self._table.read_each(rows, self._columns.get(role), read)
        # A retriever may find nothing, and an answer to that can still be judged.
        for row, content in zip(rows, contents, strict=True) if needed else ():
            if not content:
                self._note(f"no {role}", row)
        return self._without_reasoning(role, contents)

    def _without_reasoning(self, name: str, contents: list[Content]) -> list[Content]:
        """A field that is shown beside the answer, less the reasoning in its chats."""
        for at, content in enumerate(contents if self._options.strip_thinking is not False else ()):
            if not isinstance(content, str):
                said, thinking = split_thinking(content, tagged=False)
                if thinking:
                    contents[at] = said
                    self._thoughts.setdefault(at, {})[name] = (thinking, transcript(said))
        return contents

    def _note(self, oddity: str, row: FileRow) -> None:
        self._oddities.setdefault(oddity, []).append(row.number)

    def _names(self, rows: Rows, role: str) -> list[str]:
        """What a flag gives every row, or else each one's own."""
        if stated := {"system": self._options.system, "dataset": self._options.dataset}.get(role):
            return [stated] * len(rows)
        read = _system_name if role == "system" else as_name
        return self._table.read_each(rows, self._columns.get(role), read)

    def _references(self, cell: CellValue) -> tuple[str, ...]:
        references = as_references(cell, self._options.reference_separator)
        if references or "references" not in self._task.needs:
            return references
        raise CellError("the reference is missing. Add at least one, or remove the row.")

    def _answer_text(self, cell: CellValue) -> str:
        if isinstance(cell, list) and not any(isinstance(item, dict) for item in cell):
            items = cell[:1] if self._options.answer_lists == "first" else cell
            return as_text(", ".join(map(as_text, items)))
        return self._cells.message_text(cell, "assistant")


def _question(parts: tuple[str, str, tuple[str, ...], str]) -> Question:
    question_id, text, references, dataset = parts
    return Question(question_id or question_id_for(text), text, references, dataset or DEFAULT_NAME)


def _with_context(
    question: Question, stated: str, fields: dict[str, Content], answer_id: str
) -> Question:
    """One instruction about many documents is many questions. With neither, none is shared."""
    asked = f"{question.text} {transcript(fields.get('context', ''))}".strip()
    return question if stated else replace(question, id=question_id_for(asked or answer_id))


def _pairing(groups: dict[str, str]) -> str:
    return " vs ".join(groups[side] for side in SIDES) if groups and {*SIDES} <= {*groups} else ""


def _system_name(cell: CellValue) -> str:
    name = as_name(cell)
    if len(name) > _LONGEST_NAME or name.startswith("You are "):
        raise CellError(
            f"{shown(name)} looks like a prompt, not a system's name. Pass --system NAME, or "
            "--column system=COLUMN."
        )
    return name
