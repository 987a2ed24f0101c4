"""A study's labelers and their verdicts."""

import json
from collections.abc import Iterable, Iterator

import pandas as pd

from study.answers import ANSWER_COLUMNS, answer_from_row
from study.database import ANSWER_KEY, Database, check_same_settings, to_json
from study.errors import UserError
from study.records import Answer, Labeler, Verdict


class Verdicts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_labeler(self, labeler: Labeler) -> None:
        """Add a labeler, or check that the stored one of that name has the same settings."""
        self._database.write(
            "INSERT OR IGNORE INTO labeler (name, kind, settings, labels_before) "
            "VALUES (?, ?, ?, (SELECT count(*) FROM label))",
            [(labeler.name, labeler.kind, to_json(labeler.settings))],
        )
        stored = self.labelers()[labeler.name].settings
        fix = "Give this one another name with --name."
        check_same_settings("labeler", labeler.name, stored, labeler.settings, fix)

    def labelers(self) -> dict[str, Labeler]:
        """By name, oldest first."""
        rows = self._database.execute(
            "SELECT name, kind, settings, labels_before FROM labeler ORDER BY key"
        )
        return {
            name: Labeler(name, kind, json.loads(settings), before)
            for name, kind, settings, before in rows
        }

    def add(self, labeler: str, verdicts: Iterable[Verdict]) -> int:
        """Store verdicts and return how many changed. Only "no verdict" is ever replaced."""
        key = self._key(labeler)
        return self._database.write(
            f"INSERT INTO verdict VALUES (?, {ANSWER_KEY}, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET (verdict, score, reason, request, prompt, reply) = "
            "(excluded.verdict, excluded.score, excluded.reason, excluded.request, "
            "excluded.prompt, excluded.reply) WHERE verdict IS NULL "
            "AND (excluded.verdict IS NOT NULL OR excluded.reason IS NOT reason)",
            (
                (
                    key,
                    v.answer_id,
                    v.draw,
                    v.verdict,
                    v.score,
                    v.reason,
                    v.request,
                    v.prompt,
                    v.reply,
                )
                for v in verdicts
            ),
        )

    def pending(self, labeler: str, *, batch: int = 1000) -> Iterator[list[Answer]]:
        """Batches of the answers without a verdict. The caller may write between batches."""
        key, after = self._key(labeler), 0
        while rows := self._database.execute(
            f"SELECT a.key, {ANSWER_COLUMNS} FROM answer a WHERE a.key > ? AND NOT EXISTS "
            "(SELECT 1 FROM verdict WHERE labeler = ? AND answer = a.key AND draw = 0 "
            "AND verdict IS NOT NULL) ORDER BY a.key LIMIT ?",
            (after, key, batch),
        ).fetchall():
            after = rows[-1][0]
            yield [answer_from_row(row[1:]) for row in rows]

    def table(self, *, details: bool = False) -> pd.DataFrame:
        """`id, labeler, verdict, score` of the answers; `details` adds `reason` and `reply`."""
        return self._database.table(
            "SELECT a.id, l.name AS labeler, v.verdict, v.score"
            f"{', v.reason, v.reply' if details else ''} FROM verdict v "
            "JOIN labeler l ON l.key = v.labeler JOIN answer a ON a.key = v.answer "
            "WHERE v.draw = 0 ORDER BY v.labeler, v.answer"
        )

    def _key(self, labeler: str) -> int:
        key = self._database.value("SELECT key FROM labeler WHERE name = ?", (labeler,))
        if key is None:
            known = ", ".join(self.labelers()) or "none"
            raise UserError(f"The study has no labeler '{labeler}'. Its labelers: {known}.")
        return int(key)
