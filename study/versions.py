"""The texts and tasks that a study has had, and which labels therefore count.

A label records the version of the answer's text and of the task that it was given on. It counts
while both are equivalent to the present ones, and is outdated otherwise. Two versions are
equivalent if they read the same, or if `--keep-labels` declared them so.
"""

import json
from collections.abc import KeysView, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from study.database import ANSWER_KEY, Database, parse_task
from study.messages import Content
from study.records import Answer, Ask, Label, Version
from study.task import Task

Slot = tuple[str, str, str, str, Version]
"""An answer, an annotator, a criterion, any unit, and the newest of some equivalent versions.

A later event takes the place of an earlier one only in the same slot.
"""
_FIRST = Version()


@dataclass(frozen=True)
class TextVersion:
    number: int = 0
    meaning: int = 0
    """Equal among equivalent versions of one answer."""
    shown: Mapping[str, Content] | None = None
    """The task's fields as they read then. None for the present text."""
    since: str = ""


@dataclass(frozen=True)
class TaskVersion:
    task: Task
    meanings: Mapping[str, int]
    """By criterion, a number that is equal among its equivalent versions."""
    moment: int = 0
    since: str = ""


class Versions:
    """A study's versions of texts and task. It caches them: make a new one after a change."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._texts: dict[str, list[TextVersion]] = {}
        self.asks = cache(self._asks)
        """All that was asked about an answer in one version."""
        rows = database.execute(
            "SELECT declaration, meanings, moment, since FROM task_version ORDER BY version"
        )
        self.tasks = [TaskVersion(parse_task(x), json.loads(y), *rest) for x, y, *rest in rows]
        """Oldest first. A task's version is its place here."""
        if not self.tasks:
            task = database.task
            self.tasks = [TaskVersion(task, dict.fromkeys(task.names, 0))]
        any_text = database.value("SELECT 1 FROM answer_version")
        self.changed = len(self.tasks) > 1 or bool(any_text)
        """Whether any text, or the task, has several versions."""

    @cached_property
    def reworded(self) -> set[str]:
        """The ids of the answers that have had several texts."""
        sql = "SELECT id FROM answer WHERE key IN (SELECT answer FROM answer_version)"
        return set(self._database.column(sql))

    def texts(self, answer_id: str) -> Sequence[TextVersion]:
        """An answer's versions, oldest first."""
        if answer_id not in self._texts:
            rows = self._database.execute(
                "SELECT version, meaning, shown, since FROM answer_version "
                f"WHERE answer = {ANSWER_KEY} ORDER BY key",
                (answer_id,),
            )
            self._texts[answer_id] = [
                TextVersion(number, meaning, shown and json.loads(shown), since)
                for number, meaning, shown, since in rows
            ] or [TextVersion()]
        return self._texts[answer_id]

    def wordings(self, answer: Answer) -> list[tuple[int, dict[str, Content]]]:
        """Each version's number, and the task's fields as they read in it. Oldest first."""
        now = self.tasks[-1].task.wording(answer)
        return [
            (each.number, {name: (each.shown or now)[name] for name in now})
            for each in self.texts(answer.id)
        ]

    def _asks(self, answer_id: str, version: Version) -> KeysView[Ask]:
        shown: Any = next(x.shown for x in self.texts(answer_id) if x.number == version.text)
        stored = f"SELECT unit_id FROM unit WHERE answer = {ANSWER_KEY} ORDER BY place"
        units = shown.get("units", ()) if shown else self._database.execute(stored, [answer_id])
        return dict.fromkeys(self.tasks[version.task].task.asks(x[0] for x in units)).keys()

    def unit_ids(self, answer_id: str, version: Version) -> list[str]:
        return list(dict.fromkeys(x.unit_id for x in self.asks(answer_id, version) if x.unit_id))

    def is_asked(self, label: Label) -> bool:
        """Whether its criterion is about its unit, or with none about the whole answer."""
        answer_id, _, criterion, unit_id, version = self.slot(label)
        has_units = unit_id or self.tasks[version.task].task.units
        return not has_units or (criterion, unit_id) in self.asks(answer_id, version)

    def present(self, answer_id: str) -> Version:
        if not self.changed:
            return _FIRST
        return Version(self.texts(answer_id)[-1].number, len(self.tasks) - 1)

    def at(self, answer_id: str, time: datetime) -> Version:
        """The version that stood at a time."""
        stamp = time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return Version(
            max(each.number for each in self.texts(answer_id) if each.since <= stamp),
            max(number for number, each in enumerate(self.tasks) if each.since <= stamp),
        )

    def newest_text(self, answer_id: str, number: int) -> int:
        """The newest version of an answer that is equivalent to this one."""
        meanings = {each.number: each.meaning for each in self.texts(answer_id)}
        return max(other for other in meanings if meanings[other] == meanings[number])

    def newest_task(self, number: int, criterion: str | None = None) -> int:
        """The newest version of the task that is equivalent on one criterion, or else on all."""
        meanings = [x.meanings.get(criterion) if criterion else x.meanings for x in self.tasks]
        return max(other for other, each in enumerate(meanings) if each == meanings[number])

    def newest(self, answer_id: str, criterion: str | None, version: Version) -> Version:
        if not self.changed:
            return version
        text = self.newest_text(answer_id, version.text)
        return Version(text, self.newest_task(version.task, criterion))

    def slot(self, label: Label) -> Slot:
        version = label.version or self.present(label.answer_id)
        criterion = label.criterion or self.tasks[version.task].task.criterion().name
        newest = self.newest(label.answer_id, criterion, version)
        return label.answer_id, label.annotator, criterion, label.unit_id, newest

    def is_outdated(self, label: Label) -> bool:
        return self.changed and self.slot(label)[-1] != self.present(label.answer_id)

    def mark(self, events: pd.DataFrame) -> pd.DataFrame:
        """Label events with their slot's `newest_text` and `newest_task`, and with `outdated`."""
        texts = events["answer_version"].to_numpy(int, copy=True)
        tasks = events["task_version"].to_numpy(int, copy=True)
        ids, old_text = events["id"].to_numpy(), np.zeros(len(events), dtype=bool)
        for at in events["id"].isin(self.reworded).to_numpy().nonzero()[0]:
            texts[at] = self.newest_text(ids[at], texts[at])
            old_text[at] = texts[at] != self.present(ids[at]).text
        if len(self.tasks) > 1:
            groups = events.groupby(["task_version", "criterion"]).indices
            for (number, name), some in groups.items():
                tasks[some] = self.newest_task(number, name)
        outdated = old_text | (tasks != len(self.tasks) - 1)
        return events.assign(newest_text=texts, newest_task=tasks, outdated=outdated)
