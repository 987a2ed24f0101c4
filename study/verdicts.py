"""A study's labelers and their verdicts."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any

import pandas as pd

from study.answers import ANSWER_COLUMNS, answer_from_row
from study.database import ANSWER_KEY, Parts, StudyPart, check_same_settings, to_json
from study.errors import UserError
from study.records import CONSENSUS, Answer, AskedFor, Settings, StoredLabeler, Unit, Usage, Verdict
from study.scales import Value

_RESULT = ("verdict", "score", "reason", "request", "prompt", "reply", "in_order", "reversed")
_RESULT_AND_USAGE = (*_RESULT, *Usage._fields)
_IN_SCOPE = (
    "(?1 IS NULL OR a.system IN (SELECT value FROM json_each(?1))) "
    "AND (NOT ?2 OR a.key IN (SELECT answer FROM sampled))"
)
# What is judged of an answer `a`, in the order of `step`.
_ANSWER_ITSELF = "(SELECT 0 AS step, 0 AS draw, NULL AS text, '' AS unit_id) g"
_ITS_DRAWS = (
    "(SELECT *, draw AS step, '' AS unit_id FROM generation) g ON g.answer = a.key AND g.draw"
)
_ITS_UNITS = "(SELECT *, place AS step, 0 AS draw, unit AS text FROM unit) g ON g.answer = a.key"
_ITS_VERDICT = (
    "v.labeler = (SELECT key FROM labeler WHERE name = ?3) AND v.criterion = ?4 "
    "AND v.answer = a.key AND v.draw = g.draw AND v.unit_id = g.unit_id"
)
_HAS_VERDICT = f"EXISTS (SELECT 1 FROM verdict v WHERE {_ITS_VERDICT} AND verdict IS NOT NULL)"


@dataclass(frozen=True)
class Scope:
    """What to label: the answers of some or all systems, or with `draws` their draws instead."""

    only_sample: bool = False
    systems: Collection[str] | None = None
    draws: bool = False
    criterion: str | None = None
    """None is the task's first."""


EVERY_ANSWER = Scope()


class Verdicts(StudyPart):
    def add_labeler(self, labeler: StoredLabeler) -> None:
        """Add a labeler, or check that the stored one of that name has the same settings."""
        with self._database.moment() as now:
            self.check(labeler)
            row = {
                "name": labeler.name,
                "kind": labeler.kind,
                "settings": to_json(labeler.settings),
            }
            self._database.add("labeler", "INSERT OR IGNORE", **row, moment=now)

    def set_settings(self, labeler: str, settings: Settings) -> None:
        sql = "UPDATE labeler SET settings = ? WHERE key = ?"
        self._database.write(sql, [(to_json(settings), self._key(labeler))])

    def labelers(self, criterion: str | None = None) -> dict[str, StoredLabeler]:
        """The labelers by name, oldest first; given a criterion, those asked about it."""
        task = self._database.task
        rows = self._database.execute(
            "SELECT name, kind, settings FROM labeler l WHERE ? OR EXISTS "
            "(SELECT 1 FROM verdict WHERE labeler = l.key AND criterion = ?) ORDER BY key",
            (criterion is None or len(task.criteria) == 1, task.place(criterion)),
        )
        return {
            name: StoredLabeler(name, kind, json.loads(settings)) for name, kind, settings in rows
        }

    def labeler(self, name: str) -> StoredLabeler:
        """The stored labeler of that name, which must exist."""
        self._key(name)
        return self.labelers()[name]

    def check(self, labeler: StoredLabeler) -> None:
        """Refuse a labeler whose name is taken by one with other settings."""
        if labeler.name == CONSENSUS:
            raise UserError(
                f"A labeler cannot be called '{CONSENSUS}', which names the annotators' majority. "
                "People's labels go in with `labelaudit annotate import`; a judge takes another "
                f"name with --name, or --verdicts NAME={CONSENSUS}."
            )
        if stored := self.labelers().get(labeler.name):
            fix = "Give this one another name with --name."
            check_same_settings("labeler", labeler.name, stored.settings, labeler.settings, fix)

    def add(
        self,
        labeler: str,
        verdicts: Iterable[Verdict],
        asked_for: AskedFor | None = None,
        *,
        overwrite: bool = False,
    ) -> int:
        """Store verdicts and return how many changed.

        Without `overwrite`, only "no verdict" is ever replaced. `asked_for` says why they were
        asked for, where that is known.
        """
        key, task, result = self._key(labeler), self._database.task, attrgetter(*_RESULT_AND_USAGE)
        place, stored = cache(task.checked), (*_RESULT_AND_USAGE, "asked_for")

        def row(each: Verdict) -> tuple[Any, ...]:
            criterion = place(each.criterion, each.verdict, each.in_order, each.reversed)
            return each.answer_id, criterion, each.draw, each.unit_id, *result(each), asked_for

        # An explanation that is added later leaves the verdict's moment as it is.
        same = "(verdict, score, reversed) IS (excluded.verdict, excluded.score, excluded.reversed)"
        with self._database.moment() as now:
            return self._database.write(
                "INSERT INTO verdict (labeler, moment, answer, criterion, draw, unit_id, "
                f"{', '.join(stored)}) VALUES ({key}, {now}, {ANSWER_KEY}, ?, ?, ?"
                f"{', ?' * len(stored)}) ON CONFLICT DO UPDATE SET "
                f"moment = iif({same}, moment, {now}), "
                f"{', '.join(f'{name} = excluded.{name}' for name in stored)} "
                f"WHERE {overwrite:d} OR verdict IS NULL "
                "AND (excluded.verdict IS NOT NULL OR excluded.reason IS NOT reason)",
                map(row, verdicts),
            )

    def add_new(
        self, labeler: str, ids: Sequence[str], parts: Parts, criterion: str | None = None
    ) -> int:
        """Store the labeler's verdicts on answers that it has none on, and return how many."""
        values = {x for name in ("verdict", "in_order", "reversed") for x in parts.get(name, ())}
        place = self._database.task.checked(criterion, *values)
        keys = {"labeler": self._key(labeler), "criterion": place, "draw": 0}
        with self._database.moment() as now:
            return self._database.insert("verdict", keys | {"moment": now}, ids, parts)

    def pending(
        self, labeler: str, scope: Scope = EVERY_ANSWER, *, batch: int = 1000
    ) -> Iterator[list[tuple[Answer, int, str, Unit | None]]]:
        """Batches of (answer, draw, text, unit) without a verdict. `text` is that of any unit.

        The caller may write between them. The labeler need not be stored yet.
        """
        # The sample goes in its random order, so that a run that is cut short is no biased one.
        in_sample = "(SELECT position + 1 FROM sampled WHERE answer = a.key)"
        place = in_sample if scope.only_sample else "a.key"
        after, whole = (0, 0), self._texts(scope) == _ANSWER_ITSELF
        while rows := self._select(
            f"{place}, g.step, g.draw, coalesce(g.text, a.text), g.unit_id, {ANSWER_COLUMNS}",
            labeler,
            scope,
            f"AND {place} >= {after[0]} AND ({place}, g.step) > {after} AND NOT {_HAS_VERDICT} "
            f"ORDER BY {place}{'' if whole else ', g.step'} LIMIT {batch:d}",
        ):
            after = rows[-1][:2]
            yield [
                (answer_from_row(rest), draw, text, Unit(unit_id, text) if unit_id else None)
                for _, _, draw, text, unit_id, *rest in rows
            ]

    def coverage(self, labeler: str, scope: Scope = EVERY_ANSWER) -> tuple[int, int]:
        """How many texts in the scope have a verdict, and how many there are."""
        [(done, total)] = self._select(f"total({_HAS_VERDICT}), count(*)", labeler, scope)
        return int(done), total

    def tally(self, labeler: str, scope: Scope = EVERY_ANSWER) -> list[tuple[Value, str, int]]:
        """(verdict, reason, count) over the scope, commonest first; one of the two is empty."""
        return self._select(
            "coalesce(v.verdict, ''), iif(v.verdict IS NULL, coalesce(v.reason, ''), ''), count(*)",
            labeler,
            scope,
            "GROUP BY 1, 2 ORDER BY 3 DESC",
            join=f"CROSS JOIN verdict v ON {_ITS_VERDICT}",
        )

    def usage(self, labeler: str, criterion: str) -> Usage | None:
        """What its verdicts took, with the requests that gave none; None if nothing was counted."""
        sums = ", ".join(f"total({name}) / count(verdict)" for name in Usage._fields)
        found = self._database.execute(
            f"SELECT {sums} FROM verdict WHERE labeler = ? AND criterion = ? AND prompt_tokens",
            (self._key(labeler), self._database.task.place(criterion)),
        ).fetchone()
        return None if found[0] is None else Usage(*found)

    def by_request(self, labeler: str, request: str) -> Verdict | None:
        """The verdict that an identical request got, if one did."""
        source = (
            "labeler l CROSS JOIN verdict v CROSS JOIN answer a WHERE v.labeler = l.key "
            "AND l.name = ? AND request = ? AND verdict IS NOT NULL"
        )
        return next(self._read(source, (labeler, request)), None)

    def get(
        self, labeler: str, ids: Iterable[str], criterion: str | None = None
    ) -> dict[tuple[str, int, str], Verdict]:
        """The verdicts on these answers, by id, draw and unit's id."""
        # CROSS JOIN fixes the order, so that the cost follows `ids` and not the study's size.
        found = self._read(
            "json_each(?) wanted CROSS JOIN answer a CROSS JOIN verdict v "
            "WHERE a.id = wanted.value AND labeler = ? AND criterion = ?",
            (json.dumps(list(ids)), self._key(labeler), self._database.task.place(criterion)),
        )
        return {each.key: each for each in found}

    def table(self, *, details: bool = False) -> pd.DataFrame:
        """`id, labeler, verdict, score` of the answers; `details` adds `reason` and `reply`.

        Pairs have `in_order` and `reversed` too, and any task has its `keys`.
        """
        task, columns = self._database.task, ["verdict", "score"]
        if details:
            columns += ["reason", "reply"]
        if task.paired:
            columns += ["in_order", "reversed"]
        place = ", (SELECT place FROM unit u WHERE (u.answer, u.unit_id) = (v.answer, v.unit_id))"
        table = self._database.table(
            f"SELECT a.id, l.name AS labeler, {', '.join([*columns, *task.keys])} FROM verdict v "
            "JOIN labeler l ON l.key = v.labeler JOIN answer a ON a.key = v.answer "
            f"WHERE v.draw = 0 ORDER BY v.labeler, v.criterion, v.answer{place * bool(task.units)}"
        )
        if "criterion" in table:
            table["criterion"] = table["criterion"].map(dict(enumerate(task.names)))
        return table

    def judged_ids(self, labeler: str, criterion: str) -> list[str]:
        """The answers in the frame that have a verdict of the labeler, or a unit with one."""
        scope = Scope(criterion=criterion)
        found = self._select("DISTINCT a.id", labeler, scope, f"AND a.in_frame AND {_HAS_VERDICT}")
        return [each for (each,) in found]

    def add_probes(self, labeler: str, probe: str, found: Iterable[tuple[Verdict, bool]]) -> None:
        """Store what it said when asked again, each with whether a pair's B was reworded."""
        key, place = self._key(labeler), self._database.task.place
        self._database.write(
            f"REPLACE INTO probe VALUES ({key}, ?, {ANSWER_KEY}, 0, ?, ?, ?, ?, ?, ?)",
            (
                (place(x.criterion), x.answer_id, x.unit_id, probe, b, x.verdict, x.reason, x.reply)
                for x, b in found
            ),
        )

    def probes(self, criterion: str) -> pd.DataFrame:
        """`labeler, probe, id, row, unit_id, side_b, verdict` of the probes on a criterion."""
        return self._database.table(
            "SELECT l.name AS labeler, probe, a.id, answer - 1 AS row, unit_id, side_b, verdict "
            "FROM probe p JOIN labeler l ON l.key = p.labeler JOIN answer a ON a.key = p.answer "
            "WHERE criterion = ? ORDER BY answer, unit_id",
            (self._database.task.place(criterion),),
        ).astype({"row": int, "side_b": bool})

    def draws_table(self) -> pd.DataFrame:
        """`id, draw, labeler, verdict, score` of the draws."""
        return self._database.table(
            "SELECT a.id, v.draw, l.name AS labeler, v.verdict, v.score FROM verdict v "
            "JOIN labeler l ON l.key = v.labeler JOIN answer a ON a.key = v.answer "
            "WHERE v.draw > 0 ORDER BY v.labeler, v.answer, v.draw"
        )

    def _read(self, source: str, given: Sequence[object]) -> Iterator[Verdict]:
        """The verdicts `v` on answers `a` that the end of a query finds."""
        names, parts = self._database.task.names, ("draw", "unit_id", *_RESULT_AND_USAGE)
        sql = f"SELECT a.id, criterion, {', '.join(parts)} FROM {source} AND v.answer = a.key"
        for id_, place, *rest in self._database.execute(sql, given):
            criterion = names[place] if place else None
            yield Verdict(id_, criterion=criterion, **dict(zip(parts, rest, strict=True)))

    def _texts(self, scope: Scope) -> str:
        if self._database.task.criterion(scope.criterion).level == "unit":
            return _ITS_UNITS
        return _ITS_DRAWS if scope.draws else _ANSWER_ITSELF

    def _select(
        self, columns: str, labeler: str, scope: Scope, rest: str = "", join: str = ""
    ) -> list[Any]:
        """Query the scope's texts, each a `g` of an answer `a`."""
        texts = self._texts(scope)
        systems = None if scope.systems is None else json.dumps(list(scope.systems))
        sql = f"SELECT {columns} FROM answer a CROSS JOIN {texts} {join} WHERE {_IN_SCOPE} {rest}"
        given = (systems, scope.only_sample, labeler, self._database.task.place(scope.criterion))
        return self._database.execute(sql, given).fetchall()

    def _key(self, labeler: str) -> int:
        key = self._database.value("SELECT key FROM labeler WHERE name = ?", (labeler,))
        if key is None:
            known = ", ".join(self.labelers()) or "none"
            raise UserError(f"The study has no labeler '{labeler}'. Its labelers: {known}.")
        return int(key)
