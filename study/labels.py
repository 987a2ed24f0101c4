"""A study's annotators and their append-only labels."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC
from functools import cache
from typing import Any

import pandas as pd

from study.database import ANSWER_KEY, Database, to_json
from study.errors import UserError
from study.records import Annotator, Label, Role, Source

WITHDRAWN = "withdrawn"
"""The origin of the retractions that take all of someone's labels back."""
_EVENTS = (
    "SELECT a.id, l.annotator, l.label, p.source, p.role, l.skipped, l.note, l.seconds, l.origin, "
    "l.arrived_at, l.criterion, coalesce(l.given_at, l.arrived_at) AS updated_at FROM {} l "
    "JOIN answer a ON a.key = l.answer JOIN annotator p ON p.name = l.annotator"
)


class Labels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_annotator(self, annotator: Annotator) -> None:
        """Add an annotator, or check that the stored one has the same source and role."""
        self._database.write(
            "INSERT OR IGNORE INTO annotator VALUES (?, ?, ?)",
            [(annotator.name, annotator.source, annotator.role)],
        )
        stored = self.annotators()[annotator.name]
        if stored != annotator:
            raise UserError(
                f"'{stored.name}' is a {stored.source} {stored.role} in this study, and cannot "
                f"become a {annotator.source} {annotator.role}. Use another name, or first "
                "take their labels back with `labelaudit annotate withdraw`."
            )

    def withdraw(self, name: str) -> None:
        """Retract all that someone has said, and let what was read of theirs be read again."""
        with self._database.transaction():
            self._database.execute(
                "INSERT INTO label (answer, annotator, criterion, skipped, origin) "
                "SELECT answer, annotator, criterion, 0, ? FROM latest_label WHERE annotator = ? "
                "AND (label IS NOT NULL OR skipped OR note IS NOT NULL) ORDER BY event",
                (WITHDRAWN, name),
            )
            self._database.execute("DELETE FROM label_receipt WHERE annotator = ?", (name,))

    def withdrawn(self) -> set[str]:
        """Those who were withdrawn, and have given no label since."""
        rows = self._database.execute(
            "SELECT annotator FROM label WHERE origin = ? "
            "AND event IN (SELECT max(event) FROM label GROUP BY annotator)",
            (WITHDRAWN,),
        )
        return {name for (name,) in rows}

    def before_withdrawal(self, name: str) -> pd.DataFrame:
        """What someone's latest withdrawal took back, unless they have labelled since."""
        events = self.history().query("annotator == @name")
        ends = (events["origin"] == WITHDRAWN)[::-1].cummin()[::-1].astype(bool)
        keys = ["id", "criterion"]
        return events[~ends].drop_duplicates(keys, keep="last").merge(events.loc[ends, keys])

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
        self._database.write(
            "UPDATE annotator SET role = ?1 WHERE name = ?2 AND role != ?1", [(role, name)]
        )

    def annotators(self) -> dict[str, Annotator]:
        """By name, oldest first."""
        rows = self._database.execute("SELECT name, source, role FROM annotator ORDER BY rowid")
        return {row[0]: Annotator(*row) for row in rows}

    def add(self, labels: Iterable[Label]) -> int:
        """Append the events that say something new, and return how many did.

        An event is not new if its origin was read before, or if it repeats the current state.
        A note that was left without a label stays with the label or skip that follows. A skip
        never takes a label back: it can only add its note to that label.
        """
        with self._database.transaction():
            place = cache(self._database.task.checked)
            return sum(self._append(each, place(each.criterion, each.label)) for each in labels)

    def current(self) -> pd.DataFrame:
        """Each annotator's latest label or skip per answer and criterion.

        Columns: `id, annotator, label, source, role, skipped, note, seconds, origin, arrived_at,
        criterion, updated_at`. The last is when it was given, or else when it arrived.
        """
        return self._events(
            _EVENTS.format("latest_label") + " WHERE l.label IS NOT NULL OR l.skipped "
            "ORDER BY l.answer, p.rowid, l.criterion"
        )

    def in_turn(self) -> pd.DataFrame:
        """As `current`, with `turn`: 0 for an answer's first vote, 1 for its second, and so on.

        An edit keeps its turn, and the next vote takes that of one which was retracted.
        """
        events, polls = self.history(), defaultdict[tuple[str, ...], dict[str, int]](dict)
        events = events.assign(stands=events["label"].notna() | events["skipped"].astype(bool))
        poll = ["id", "criterion", "source", "role"]
        for *key, name, stands in events[[*poll, "annotator", "stands"]].to_numpy():
            turns = polls[*key]
            if not stands:
                turns.pop(name, None)
            elif name not in turns:
                turns[name] = min(set(range(len(turns) + 1)) - set(turns.values()))
        current = self.current()
        found = [polls[*key][name] for *key, name in current[[*poll, "annotator"]].to_numpy()]
        return current.assign(turn=pd.Series(found, dtype=int))

    def first_events(self) -> pd.DataFrame:
        """`row, event`: for each answer, the number of the event that first labelled it."""
        return self._database.table(
            "SELECT answer - 1 AS row, min(event) AS event FROM label WHERE label IS NOT NULL "
            "GROUP BY answer"
        ).astype(int)

    def latest(self) -> pd.DataFrame:
        """As `current`, with the retractions and the notes that stand in place of a label."""
        return self._events(_EVENTS.format("latest_label") + " ORDER BY l.event")

    def history(self) -> pd.DataFrame:
        """Every event in order of arrival, with the columns of `current`."""
        return self._events(_EVENTS.format("label") + " ORDER BY l.event")

    def count(self) -> int:
        """How many events the study holds."""
        return int(self._database.value("SELECT count(*) FROM label"))

    def set_aside(self, origin: str, reason: str, content: Any) -> bool:
        """Keep an annotation that cannot count as a label. Returns whether it was new."""
        return bool(
            self._database.write(
                "INSERT OR IGNORE INTO set_aside (origin, reason, content) VALUES (?, ?, ?)",
                [(origin, reason, to_json(content))],
            )
        )

    def aside(self) -> pd.DataFrame:
        """`origin, reason, content, arrived_at` of what was set aside."""
        return self._database.table("SELECT * FROM set_aside ORDER BY rowid")

    def _events(self, sql: str) -> pd.DataFrame:
        return self._database.task.with_criteria(self._database.table(sql))

    def _append(self, label: Label, criterion: int) -> bool:
        execute = self._database.execute
        whose = (label.answer_id, label.annotator, criterion)
        if label.origin is not None:
            receipt = (
                "INSERT INTO label_receipt (answer, annotator, criterion, origin) "
                f"VALUES ({ANSWER_KEY}, ?, ?, ?) ON CONFLICT DO NOTHING"
            )
            if not execute(receipt, (*whose, label.origin)).rowcount:
                return False
        earlier = execute(
            f"SELECT label, skipped, note FROM label WHERE answer = {ANSWER_KEY} AND annotator = ? "
            "AND criterion = ? ORDER BY event",
            whose,
        ).fetchall()
        note = label.note
        if label.label is not None or label.skipped or note:
            note = joined_notes(*(left for value, _, left in earlier if value is None), note)
        state = (label.label, label.skipped, note)
        if label.skipped and earlier and earlier[-1][0] is not None:
            state = (earlier[-1][0], False, joined_notes(earlier[-1][2], label.note))
        if state == (earlier[-1] if earlier else (None, False, None)):
            return False
        given = label.given_at and f"{label.given_at.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        execute(
            "INSERT INTO label (answer, annotator, criterion, label, skipped, note, seconds, "
            f"origin, given_at) VALUES ({ANSWER_KEY}, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*whose, *state, label.seconds, label.origin, given),
        )
        return True


def joined_notes(*notes: str | None) -> str | None:
    """Several notes as one, less those that are already part of it."""
    whole = ""
    for note in filter(None, notes):
        if f"\n{whole}\n" in f"\n{note}\n" or not whole:
            whole = note
        elif f"\n{note}\n" not in f"\n{whole}\n":
            whole += f"\n{note}"
    return whole or None
