"""Stores imported verdicts and scores, and refuses any that contradict the stored ones."""

import math
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias, TypeVar

from study import Score, StoredLabeler, Study, UserError, Verdict
from study.files import FileRow, FileTable

_VerdictOrScore = TypeVar("_VerdictOrScore", Verdict, Score)
WithRows: TypeAlias = Sequence[tuple[FileRow, _VerdictOrScore]]

BLANK = "blank in the imported file"
_IMPORTED = {"imported": True}


class Results:
    """Counts, by name, the rows that had a value and those that were blank."""

    def __init__(self, study: Study, table: FileTable) -> None:
        self._study, self._table = study, table
        self.verdicts: dict[str, Counter[str]] = {}
        self.scores: dict[str, Counter[str]] = {}

    def add_verdicts(self, name: str, verdicts: WithRows[Verdict]) -> None:
        store = self._study.verdicts
        if name not in store.labelers():
            store.add_labeler(StoredLabeler(name, "judge", _IMPORTED))
        imported = "imported" in store.labelers()[name].settings
        stored = self._study.answers.verdicts(name, (each.answer_id for _, each in verdicts))
        for row, each in verdicts:
            before = stored.get(each.answer_id)
            if each.verdict not in (None, before) and (before is not None or not imported):
                raise self._conflict(row, name, each.answer_id, before, each.verdict, "--verdicts")
        if imported:
            store.add(name, (each for _, each in verdicts))
        counts = self.verdicts.setdefault(name, Counter())
        counts.update(str(each.verdict or "blank") for _, each in verdicts)

    def add_scores(self, name: str, scores: WithRows[Score]) -> None:
        store = self._study.scores
        if name not in store.detectors():
            store.add_detector(name, _IMPORTED)
        imported = "imported" in store.detectors()[name]
        stored = self._study.answers.scores(name, (each.answer_id for _, each in scores))
        for row, each in scores:
            before = stored.get(each.answer_id)
            if each.value is None or (before is None and imported):
                continue
            # A spreadsheet keeps 15 digits of an exported score.
            if before is None or not math.isclose(before, each.value, rel_tol=1e-12):
                raise self._conflict(row, name, each.answer_id, before, each.value, "--scores")
        if imported:
            store.add(name, (each for _, each in scores))
        counts = self.scores.setdefault(name, Counter())
        counts.update("blank" if each.value is None else "scores" for _, each in scores)

    def _conflict(
        self, row: FileRow, name: str, answer_id: str, before: object, now: object, flag: str
    ) -> UserError:
        has = f"computes {name!r} itself" if before is None else f"has {before} from {name!r}"
        return UserError(
            f"{self._table.where(row)} gives {now} for the id {answer_id!r}, but the study "
            f"already {has}, and nothing is overwritten. Import these under another name, for "
            f"example {flag} {shlex.quote(f'{name}_2={name}')}."
        )
