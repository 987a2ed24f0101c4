"""Keyed JSON values, for what needs no table of its own."""

import json
from typing import Any

from study.database import StudyPart, to_json


class Notes(StudyPart):
    def put(self, topic: str, key: str, value: Any) -> None:
        self._database.write(
            "INSERT INTO note VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value "
            "WHERE value != excluded.value",
            [(topic, key, to_json(value))],
        )

    def get(self, topic: str, key: str, default: Any = None) -> Any:
        sql = "SELECT value FROM note WHERE topic = ? AND key = ?"
        value = self._database.value(sql, (topic, key))
        return default if value is None else json.loads(value)

    def all(self, topic: str) -> dict[str, Any]:
        """A topic's values, in the order in which they were first put."""
        sql = "SELECT key, value FROM note WHERE topic = ? ORDER BY rowid"
        return {key: json.loads(value) for key, value in self._database.execute(sql, (topic,))}

    def remove(self, topic: str, key: str) -> None:
        self._database.write("DELETE FROM note WHERE topic = ? AND key = ?", [(topic, key)])
