"""Keeps what happened while a labeler or a system ran, for the methods paragraph.

These facts are no settings: they may differ between runs, and a rerun does not compare them.
"""

from study import RUN_TOPIC, Settings, Study


class RunFacts:
    """Adds one run's facts to those of earlier runs. `key` is `labeler NAME` or `system NAME`."""

    def __init__(self, study: Study, key: str) -> None:
        self._notes, self._key = study.notes, key
        self._checked_before = study.notes.get(RUN_TOPIC, key, {}).get("checked", 0)

    def keep(self, facts: Settings) -> None:
        """`facts` are those of the whole run so far: `dropped`, or `checked` and `checked_with`."""
        note = self._notes.get(RUN_TOPIC, self._key, {})
        if facts.get("dropped"):
            note["dropped"] = sorted({*note.get("dropped", ()), *facts["dropped"]})
        if facts.get("checked"):
            note["checked"] = self._checked_before + facts["checked"]
            note["checked_with"] = facts["checked_with"]
        if note:
            self._notes.put(RUN_TOPIC, self._key, note)
