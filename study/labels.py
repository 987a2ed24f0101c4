"""A study's annotators and their append-only labels."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from study.database import ANSWER_KEY, StudyPart, to_json
from study.errors import UserError
from study.records import Annotator, Label, Role, Source, Version
from study.task import not_asked
from study.versions import Versions

WITHDRAWN = "withdrawn"
"""The origin of the retractions that take all of someone's labels back."""
_ANY = "SELECT 1 FROM label UNION ALL SELECT 1 FROM label_receipt LIMIT 1"
_EVENTS = (
    "SELECT a.id, l.annotator, l.label, p.source, p.role, l.skipped, l.note, l.seconds, l.origin, "
    "l.arrived_at, l.criterion, coalesce(l.given_at, l.arrived_at) AS updated_at, "
    "l.answer_version, l.task_version, l.unit_id, l.sides_swapped, l.answer, "
    "p.rowid AS place FROM label l "
    "JOIN answer a ON a.key = l.answer JOIN annotator p ON p.name = l.annotator "
    "WHERE ?1 IS NULL OR l.annotator = ?1 ORDER BY l.event"
)
_SLOT = ["id", "annotator", "criterion", "unit_id", "newest_text", "newest_task"]
_INNER = ["answer", "place", "newest_text", "newest_task"]
"""Columns of `_events` that serve only to group and to sort."""


class Labels(StudyPart):
    def add_annotator(self, annotator: Annotator) -> None:
        """Add an annotator, or check that the stored one has the same source and role."""
        self._database.add("annotator", "INSERT OR IGNORE", **asdict(annotator))
        stored = self.annotators()[annotator.name]
        if stored != annotator:
            raise UserError(
                f"'{stored.name}' is a {stored.source} {stored.role} in this study, and cannot "
                f"become a {annotator.source} {annotator.role}. Use another name, or first "
                "take their labels back with `labelaudit annotate withdraw`."
            )

    def withdraw(self, name: str) -> None:
        """Retract all that someone has said, and let what was read of theirs be read again."""
        with self._database.moment() as now:
            latest = self.latest(name, outdated=True)
            said = latest["label"].notna() | latest["skipped"].astype(bool) | latest["note"].notna()
            slot = ["criterion", "unit_id", "answer_version", "task_version"]
            taken = latest.loc[said, ["id", *slot]]
            self._database.write(
                f"INSERT INTO label (answer, {', '.join(slot)}, annotator, skipped, origin, "
                f"moment) VALUES ({ANSWER_KEY}, ?, ?, ?, ?, ?, 0, ?, ?)",
                ((*each, name, WITHDRAWN, now) for each in taken.itertuples(index=False)),
            )
            self._database.execute("DELETE FROM label_receipt WHERE annotator = ?", (name,))

    def withdrawn(self) -> set[str]:
        """The annotators who were withdrawn, and have given no label since."""
        rows = self._database.column(
            "SELECT annotator FROM label WHERE origin = ? "
            "AND event IN (SELECT max(event) FROM label GROUP BY annotator)",
            (WITHDRAWN,),
        )
        return set(rows)

    def before_withdrawal(self, name: str) -> pd.DataFrame:
        """What someone's latest withdrawal took back, unless they have labelled since."""
        events = self._events(name)
        ends = (events["origin"] == WITHDRAWN)[::-1].cummin()[::-1].astype(bool)
        last = events[~ends].drop_duplicates(_SLOT, keep="last")
        return last.merge(events.loc[ends, _SLOT].drop_duplicates()).drop(columns=_INNER)

    def set_source(self, name: str, source: Source) -> None:
        """Correct the source of someone who is withdrawn."""
        with self._database.transaction():
            self._database.execute(
                "INSERT INTO replaced (kind, name, before) SELECT 'annotator', name, "
                "json_object('source', source) FROM annotator WHERE name = ? AND source != ?",
                (name, source),
            )
            self._database.execute("UPDATE annotator SET source = ? WHERE name = ?", (source, name))

    def set_role(self, name: str, role: Role) -> None:
        """Correct a stored annotator's role. Unlike the source, it may be stated late."""
        sql = "UPDATE annotator SET role = ?1 WHERE name = ?2 AND role != ?1"
        self._database.write(sql, [(role, name)])

    def annotators(self) -> dict[str, Annotator]:
        """The annotators by name, oldest first."""
        rows = self._database.execute("SELECT name, source, role FROM annotator ORDER BY rowid")
        return {row[0]: Annotator(*row) for row in rows}

    def add(self, labels: Iterable[Label]) -> int:
        """Append the events that say something new, and return how many did.

        An event is not new if its origin was read before, or if it repeats the current state.
        A label that is repeated at a later time is stored all the same, for the sake of its time.
        A note that was left without a label stays with the label or skip that follows. A skip
        never takes a label back: it can only add its note to that label.
        """
        with self._database.moment() as now:
            versions = Versions(self._database)
            met = None if self._database.value(_ANY) else set[tuple[str, ...]]()
            return sum(self._append(each, versions, now, met) for each in labels)

    def current(self) -> pd.DataFrame:
        """Each annotator's latest label or skip per answer and ask, unless it is outdated.

        Columns: `id, annotator, label, source, role, skipped, note, seconds, origin, arrived_at,
        criterion, updated_at, answer_version, task_version, unit_id, sides_swapped, outdated`.
        `updated_at` is when it was given, or else when it arrived.
        """
        latest = self._events().drop_duplicates(_SLOT, keep="last")
        latest = latest[(latest["label"].notna() | (latest["skipped"] == 1)) & ~latest["outdated"]]
        places = {each.name: at for at, each in enumerate(self._database.task.criteria)}
        order = np.lexsort((latest["criterion"].map(places), latest["place"], latest["answer"]))
        return _outer(latest.iloc[order])

    def in_turn(self) -> pd.DataFrame:
        """As `current`, with `turn`: 0 for an answer's first vote, 1 for its second, and so on.

        An edit keeps its turn, and the next vote takes that of one which was retracted.
        """
        events, polls = self.history(), defaultdict[tuple[str, ...], dict[str, int]](dict)
        events = events[~events["outdated"]]
        events = events.assign(stands=events["label"].notna() | events["skipped"].astype(bool))
        poll = ["id", "criterion", "unit_id", "source", "role"]
        for *key, name, stands in events[[*poll, "annotator", "stands"]].to_numpy():
            turns = polls[*key]
            if not stands:
                turns.pop(name, None)
            elif name not in turns:
                turns[name] = min(set(range(len(turns) + 1)) - set(turns.values()))
        current = self.current()
        found = [polls[*key][name] for *key, name in current[[*poll, "annotator"]].to_numpy()]
        return current.assign(turn=pd.Series(found, dtype=int))

    def latest(self, annotator: str | None = None, *, outdated: bool = False) -> pd.DataFrame:
        """As `current`, with the retractions and the notes that stand in place of a label.

        With `outdated`, also the last word on each earlier text and task.
        """
        latest = self._events(annotator).drop_duplicates(_SLOT, keep="last")
        return _outer(latest if outdated else latest[~latest["outdated"]])

    def history(self) -> pd.DataFrame:
        """Every event in order of arrival, with the columns of `current`."""
        return _outer(self._events())

    def count(self) -> int:
        """How many events the study holds."""
        return int(self._database.value("SELECT count(*) FROM label"))

    def set_aside(self, origin: str, reason: str, content: Any) -> bool:
        """Keep an annotation that cannot count as a label. Returns whether it was new."""
        row = {"origin": origin, "reason": reason, "content": to_json(content)}
        return self._database.add("set_aside", "INSERT OR IGNORE", **row)

    def aside(self) -> pd.DataFrame:
        """`origin, reason, content, arrived_at` of what was set aside."""
        return self._database.table("SELECT * FROM set_aside ORDER BY rowid")

    def _events(self, annotator: str | None = None) -> pd.DataFrame:
        with self._database.snapshot():
            return Versions(self._database).mark(self._database.table(_EVENTS, [annotator]))

    def _append(
        self, label: Label, versions: Versions, now: int, met: set[tuple[str, ...]] | None
    ) -> bool:
        """`met` has the slots that may hold anything, if that is known. Others need no search."""
        execute, slot = self._database.execute, versions.slot(label)
        whose, version = slot[:-1], label.version or versions.present(label.answer_id)
        task = versions.tasks[slot[-1].task].task
        task.checked(slot[2], label.label)
        if not versions.is_asked(label):
            raise UserError(not_asked(task.criterion(slot[2]), label.answer_id, label.unit_id))

        empty = met is not None and whose not in met
        if met is not None:
            met.add(whose)

        def in_slot(table: str, columns: str, rest: str = "", *more: str) -> list[Any]:
            if empty:
                return []
            rows = execute(
                f"SELECT answer_version, task_version, {columns} FROM {table} "
                f"WHERE answer = {ANSWER_KEY} AND annotator = ? AND criterion = ? "
                f"AND unit_id = ? {rest}",
                (*whose, *more),
            )
            newest = partial(versions.newest, label.answer_id, slot[2])
            return [row[2:] for row in rows if newest(Version(*row[:2])) == slot[-1]]

        if label.origin is not None:
            if in_slot("label_receipt", "origin", "AND origin = ?", label.origin):
                return False
            receipt = f"INSERT INTO label_receipt VALUES ({ANSWER_KEY}, ?, ?, ?, ?, ?, ?)"
            execute(receipt, (*whose[:-1], label.origin, *version, label.unit_id))
        events = in_slot(
            "label", "label, skipped, note, coalesce(given_at, arrived_at)", "ORDER BY event"
        )
        earlier = [each[:3] for each in events]
        note = label.note
        if label.label is not None or label.skipped or note:
            note = joined_notes(*(left for value, _, left in earlier if value is None), note)
        state = (label.label, label.skipped, note)
        if label.skipped and earlier and earlier[-1][0] is not None:
            state = (earlier[-1][0], False, joined_notes(earlier[-1][2], label.note))
        is_new = state != (earlier[-1] if earlier else (None, False, None))
        time = None if label.label is None else label.given_at
        if not (is_new or (time and time > datetime.fromisoformat(events[-1][3]))):
            return False
        given = label.given_at and f"{label.given_at.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        how = label.seconds, label.origin, given, *version, now, label.sides_swapped
        execute(
            "INSERT INTO label (answer, annotator, criterion, unit_id, label, skipped, note, "
            "seconds, origin, given_at, answer_version, task_version, moment, sides_swapped) "
            f"VALUES ({ANSWER_KEY}{', ?' * 13})",
            (*whose, *state, *how),
        )
        return bool(is_new)


def _outer(events: pd.DataFrame) -> pd.DataFrame:
    """Label events without the columns `_INNER`, and with numeric types inferred anew."""
    return events.drop(columns=_INNER).reset_index(drop=True).infer_objects()


def worded_notes(events: pd.DataFrame) -> pd.Series:
    """The events' notes to read beside a pair, each saying so if its A and B are the other way."""
    notes = events["note"].astype(object)
    swapped = notes.notna() & events["sides_swapped"].astype(bool)
    return notes.mask(swapped, "(Saw A and B swapped) " + notes.fillna(""))


def joined_notes(*notes: str | None) -> str | None:
    """Several notes as one, less those that are already part of it."""
    whole = ""
    for note in filter(None, notes):
        if f"\n{whole}\n" in f"\n{note}\n" or not whole:
            whole = note
        elif f"\n{note}\n" not in f"\n{whole}\n":
            whole += f"\n{note}"
    return whole or None
