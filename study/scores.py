"""A study's detectors and their scores."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from study.database import ANSWER_KEY, Parts, StudyPart, check_same_settings, to_json
from study.records import Score, Settings


class Scores(StudyPart):
    def add_detector(self, name: str, settings: Settings) -> None:
        """Add a detector, or check that the stored one of that name has the same settings."""
        self._database.add("detector", "INSERT OR IGNORE", name=name, settings=to_json(settings))
        fix = "Use the stored settings, or give this one another name."
        check_same_settings("detector", name, self.detectors()[name], settings, fix)

    def detectors(self) -> dict[str, Settings]:
        """Each detector's settings, oldest first."""
        rows = self._database.execute("SELECT name, settings FROM detector ORDER BY key")
        return {name: json.loads(settings) for name, settings in rows}

    def add(self, detector: str, scores: Iterable[Score]) -> int:
        """Store scores and return how many changed. Only a missing score is ever replaced."""
        key = self._key(detector)
        return self._database.write(
            f"INSERT INTO score VALUES (?, {ANSWER_KEY}, ?, ?, ?) ON CONFLICT DO UPDATE SET "
            "value = excluded.value, reason = excluded.reason "
            "WHERE value IS NULL AND excluded.value IS NOT NULL",
            ((key, each.answer_id, each.draw, each.value, each.reason) for each in scores),
        )

    def add_new(self, detector: str, ids: Sequence[str], parts: Parts) -> int:
        """Store the detector's scores of answers that it has none for, and return how many."""
        keys = {"detector": self._key(detector), "draw": 0}
        return self._database.insert("score", keys, ids, parts)

    def unscored(self, detector: str, system: str) -> set[str]:
        """The system's generated answers that the detector has not been tried on."""
        rows = self._database.column(
            "SELECT a.id FROM answer a JOIN generation g ON g.answer = a.key AND g.draw = 0 "
            "WHERE a.system = ? AND NOT EXISTS (SELECT 1 FROM score s WHERE s.answer = a.key "
            "AND s.draw = 0 AND s.detector = (SELECT key FROM detector WHERE name = ?))",
            (system, detector),
        )
        return set(rows)

    def reasons(self, systems: Iterable[str]) -> list[tuple[str, str, int]]:
        """`(detector, reason, count)` of these systems' answers whose score is missing."""
        return self._database.execute(
            "SELECT d.name, s.reason, count(*) FROM score s "
            "JOIN detector d ON d.key = s.detector JOIN answer a ON a.key = s.answer "
            "WHERE s.draw = 0 AND s.value IS NULL AND a.system IN (SELECT value FROM json_each(?)) "
            "GROUP BY d.key, s.reason",
            (to_json(list(systems)),),
        ).fetchall()

    def table(self) -> pd.DataFrame:
        """`id, detector, score` of the answers."""
        return self._database.table(
            "SELECT a.id, d.name AS detector, s.value AS score FROM score s "
            "JOIN detector d ON d.key = s.detector JOIN answer a ON a.key = s.answer "
            "WHERE s.draw = 0 ORDER BY s.detector, s.answer"
        )

    def _key(self, detector: str) -> Any:
        return self._database.value("SELECT key FROM detector WHERE name = ?", (detector,))
