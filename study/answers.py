"""A study's systems and their answers."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import starmap
from typing import Any

import pandas as pd

from study.database import StudyPart, check_same_settings, to_json
from study.errors import UserError
from study.records import BLANK_GROUP, Answer, Question, System, Unit, word_count, words_of_b
from study.recurring import once_each
from study.task import Task

ANSWER_COLUMNS = (
    "a.id, a.system, a.dataset, a.question_id, a.in_frame, a.question, a.refs, a.text, "
    "a.fields, a.groups, a.units"
)
"""What `answer_from_row` needs, from the table `answer` as `a`."""


def answer_from_row(row: Sequence[Any]) -> Answer:
    id_, system, dataset, question_id, in_frame, question, references, text, *more = row
    asked = Question(question_id, question, tuple(json.loads(references)), dataset)
    fields, groups, units = (json.loads(each or "{}") for each in more)
    return Answer(
        id_, asked, text, system, bool(in_frame), fields, groups, tuple(starmap(Unit, units))
    )


class Answers(StudyPart):
    def add_system(self, system: System) -> None:
        """Add a system, or check that the stored one of that name is the same."""
        row = asdict(system) | {"settings": to_json(system.settings)}
        self._database.add("system", "INSERT OR IGNORE", **row)
        stored, fix = self.systems()[system.name], "Give this one another name with --system."
        check_same_settings("system", system.name, _flat(stored), _flat(system), fix)

    def systems(self) -> dict[str, System]:
        rows = self._database.execute("SELECT * FROM system ORDER BY rowid")
        return {row[0]: replace(System(*row), settings=json.loads(row[-1])) for row in rows}

    def add(self, answers: Sequence[Answer]) -> int:
        """Add a batch and return how many were new. An id never changes its content."""
        with self._database.transaction():
            self._add_names(answer.system for answer in answers)
            added = self._database.write(
                "INSERT INTO answer (id, system, dataset, question_id, in_frame, words, question, "
                "refs, text, fields, groups, units, words_b, swapped, labels_before) VALUES (?, ?, "
                "?, ?, ?, ?, ?, ?, ?, nullif(?, ''), nullif(?, ''), nullif(?, ''), ?, "
                f"random() & {self._database.task.paired:d}, "
                "(SELECT coalesce(max(event), 0) FROM label)) ON CONFLICT (id) DO NOTHING",
                _rows(answers),
            )
            if added < len(answers):
                stored = self.get(answer.id for answer in answers)
                for answer in answers:
                    if stored[answer.id] != answer:
                        raise UserError(
                            f"The study already holds another answer with the id '{answer.id}'. "
                            "Give the new one an id of its own, or start another study."
                        )
        return added

    def overwrite(self, answer: Answer) -> None:
        """Write an answer over the one with its id. `Corrections` first keeps the stored one."""
        with self._database.transaction():
            before = self.get([answer.id])[answer.id].system
            self._add_names([answer.system])
            self._database.execute(
                "UPDATE answer SET (system, dataset, question_id, in_frame, words, question, refs, "
                "text, fields, groups, units, words_b) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, "
                "nullif(?10, ''), nullif(?11, ''), nullif(?12, ''), ?13) WHERE id = ?1",
                *_rows([answer]),
            )
            if before != answer.system:
                self._database.execute(
                    "DELETE FROM system WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM answer "
                    "WHERE system = ?1) AND NOT EXISTS "
                    "(SELECT 1 FROM system WHERE variant_of = ?1)",
                    (before,),
                )

    def leave_out(self, answer_id: str) -> bool:
        """Take an answer out of the population, if it has no label and is in no sample's frame."""
        sql = (
            "UPDATE answer SET in_frame = 0 WHERE id = ? AND NOT EXISTS (SELECT 1 FROM frame "
            "WHERE answer = key) AND NOT EXISTS (SELECT 1 FROM label WHERE answer = key)"
        )
        return bool(self._database.write(sql, [(answer_id,)]))

    def set_in_frame(self, systems: Iterable[str]) -> None:
        """Let these systems' answers be sampled."""
        sql = "UPDATE answer SET in_frame = 1 WHERE system = ? AND NOT in_frame"
        self._database.write(sql, zip(systems))

    def get(self, ids: Iterable[str]) -> dict[str, Answer]:
        """The answers among `ids` that exist."""
        rows = self._database.execute(
            f"SELECT {ANSWER_COLUMNS} FROM answer a WHERE id IN (SELECT value FROM json_each(?))",
            (json.dumps(list(ids)),),
        )
        return {row[0]: answer_from_row(row) for row in rows}

    def scores(self, detector: str, ids: Iterable[str]) -> dict[str, float | None]:
        """The detector's scores of those among `ids` that it has scored."""
        rows = self._database.execute(
            "SELECT a.id, s.value FROM json_each(?) wanted CROSS JOIN answer a CROSS JOIN score s "
            "WHERE a.id = wanted.value AND s.answer = a.key AND s.draw = 0 "
            "AND s.detector = (SELECT key FROM detector WHERE name = ?)",
            (json.dumps(list(ids)), detector),
        )
        return dict(rows)

    def units(self) -> pd.DataFrame:
        """`id, unit_id, unit` of every unit in the study's order, and its answer's `row`."""
        return self._database.table(
            "SELECT a.id, u.unit_id, u.unit, a.key - 1 AS row FROM unit u "
            "JOIN answer a ON a.key = u.answer ORDER BY a.key, u.place"
        ).astype({"row": "int64"})

    def swapped(self) -> set[str]:
        """The ids of the pairs whose B the annotators see first. Chance decided it at import."""
        return set(self._database.column("SELECT id FROM answer WHERE swapped"))

    def each(self, system: str | None = None) -> Iterator[Answer]:
        rows = self._database.execute(
            f"SELECT {ANSWER_COLUMNS} FROM answer a WHERE ?1 IS NULL OR system = ?1 ORDER BY key",
            (system,),
        )
        return map(answer_from_row, rows)

    def ids(self, system: str | None = None) -> list[str]:
        sql = "SELECT id FROM answer WHERE ?1 IS NULL OR system = ?1 ORDER BY key"
        return self._database.column(sql, (system,))

    def count(self, *, in_frame: bool = False) -> int:
        """All answers, or with `in_frame` those that may be sampled."""
        where = "WHERE in_frame" if in_frame else ""
        return int(self._database.value(f"SELECT count(*) FROM answer {where}"))

    def table(self) -> pd.DataFrame:
        """Every answer with the task's fields and groups. A list or a chat is given as JSON."""
        task = self._database.task
        table = self._database.table(
            'SELECT id, question, refs AS "references", text AS answer, system, dataset, '
            "question_id, fields, groups, units FROM answer ORDER BY key"
        )
        for column in ("fields", "groups"):
            for name, values in _unpacked(table.pop(column)).items():
                texts = values.dropna().map(lambda x: x if isinstance(x, str) else to_json(x))
                table[name] = texts.combine_first(table[name]) if name in table else texts
        if task.units:
            table["units"] = table["units"].map(_as_objects, na_action="ignore")
        names = ["id", *task.fields, *["units"] * bool(task.units)]
        names += ["system", "dataset", "question_id", *task.groups]
        return table.reindex(columns=names)

    def _add_names(self, systems: Iterable[str]) -> None:
        sql = "INSERT OR IGNORE INTO system (name, settings) VALUES (?, '{}')"
        self._database.write(sql, zip(dict.fromkeys(systems)))


def _as_objects(units: str) -> str:
    return to_json([{"unit_id": id_, "unit": text} for id_, text in json.loads(units)])


def group_columns(stored: pd.Series, task: Task) -> pd.DataFrame:
    return _unpacked(stored).reindex(columns=task.groups).astype(object).fillna(BLANK_GROUP)


def _unpacked(objects: pd.Series) -> pd.DataFrame:
    """A column of JSON objects as a column for each key."""
    held = objects.dropna()
    return pd.DataFrame(map(json.loads, held), index=held.index).reindex(objects.index)


def _flat(system: System) -> dict[str, Any]:
    fields = asdict(system)
    return dict(fields.pop("settings")) | fields


def _rows(answers: Sequence[Answer]) -> list[tuple[Any, ...]]:
    """The answers as rows to insert, without None or bools, which sqlite3 is slow to bind."""
    lists = once_each(to_json, [tuple(answer.question.references) for answer in answers])
    return [
        (
            answer.id,
            answer.system,
            answer.question.dataset,
            answer.question.id,
            1 if answer.in_frame else 0,
            word_count(answer.text),
            answer.question.text,
            references,
            answer.text,
            to_json(answer.fields) if answer.fields else "",
            to_json(answer.groups) if answer.groups else "",
            to_json(answer.units) if answer.units else "",
            words_of_b(answer.fields),
        )
        for answer, references in zip(answers, lists, strict=True)
    ]
