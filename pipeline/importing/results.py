"""Stores imported verdicts and scores, and refuses any that contradict the stored ones."""

import math
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import TypeAlias, TypeVar

from study import Score, StoredLabeler, Study, UserError, Verdict
from study.files import FileRow, FileTable
from study.records import Cutoff
from study.verdicts import Scope

_VerdictOrScore = TypeVar("_VerdictOrScore", Verdict, Score)
WithRows: TypeAlias = Sequence[tuple[FileRow, _VerdictOrScore]]

_IMPORTED = {"imported": True}
_GIVEN = ("verdict", "score", "reply", "in_order", "reversed")


class Results:
    """Counts, by name, the rows that had a value and those that were blank."""

    def __init__(self, study: Study, table: FileTable) -> None:
        self._study, self._table = study, table
        self.verdicts: dict[str, Counter[str]] = {}
        self.scores: dict[str, Counter[str]] = {}

    def add_verdicts(
        self, name: str, criterion: str, cutoff: Cutoff | None, verdicts: WithRows[Verdict]
    ) -> None:
        store, task = self._study.verdicts, self._study.task
        if name not in store.labelers():
            store.add_labeler(StoredLabeler(name, "judge", _IMPORTED))
        imported = "imported" in store.labelers()[name].settings
        if cutoff and imported:
            self._set_cutoff(store.labelers()[name], criterion, cutoff)
        stored = store.get(name, (each.answer_id for _, each in verdicts), criterion)
        new = []
        for row, each in verdicts:
            before = stored.get(each.answer_id)
            for part in ("verdict", "reversed", *(["score"] if cutoff else [])):
                old, now = getattr(before, part, None), getattr(each, part)
                if _contradicts(old, now, imported):
                    raise self._conflict(row, name, each.answer_id, old, now, "--verdicts")
            if (merged := _merged(before, each) if before else each) != before:
                new.append(merged)
        if imported:
            store.add(name, new, overwrite=True)
        names = {each.value: each.name for each in task.criterion(criterion).scale.options}
        key = f"{name}.{criterion}" if len(task.criteria) > 1 else name
        self.verdicts.setdefault(key, Counter()).update(
            "blank" if each.verdict is None else names.get(each.verdict, "between grades")
            for _, each in verdicts
        )

    def add_scores(self, name: str, scores: WithRows[Score]) -> None:
        store = self._study.scores
        if name not in store.detectors():
            store.add_detector(name, _IMPORTED)
        imported = "imported" in store.detectors()[name]
        stored = self._study.answers.scores(name, (each.answer_id for _, each in scores))
        for row, each in scores:
            before = stored.get(each.answer_id)
            if _contradicts(before, each.value, imported):
                raise self._conflict(row, name, each.answer_id, before, each.value, "--scores")
        if imported:
            store.add(name, (each for _, each in scores))
        counts = self.scores.setdefault(name, Counter())
        counts.update("blank" if each.value is None else "scores" for _, each in scores)

    def _set_cutoff(self, labeler: StoredLabeler, criterion: str, cutoff: Cutoff) -> None:
        store, before = self._study.verdicts, labeler.cutoff(criterion)
        if before == cutoff:
            return
        if before or store.coverage(labeler.name, Scope(criterion=criterion))[0]:
            raise UserError(
                f"The study has verdicts of {labeler.name!r} by {before or 'no threshold'}, and "
                f"these go by {cutoff}. Give them another name, with --verdicts NAME=COLUMN."
            )
        cutoffs = {**labeler.settings.get("cutoffs", {}), criterion: astuple(cutoff)}
        store.set_settings(labeler.name, {**labeler.settings, "cutoffs": cutoffs})

    def _conflict(
        self, row: FileRow, name: str, answer_id: str, before: object, now: object, flag: str
    ) -> UserError:
        has = f"computes {name!r} itself" if before is None else f"has {before} from {name!r}"
        return UserError(
            f"{self._table.where(row)} gives {now} for the id {answer_id!r}, but the study "
            f"already {has}, and nothing is overwritten. Import these under another name, for "
            f"example {flag} {shlex.quote(f'{name}_2={name}')}."
        )


def _contradicts(before: object, now: object, imported: bool) -> bool:
    if now is None or before is None:
        return now is not None and not imported
    if isinstance(before, float) and isinstance(now, float):
        # A spreadsheet keeps 15 digits of an exported score.
        return not math.isclose(before, now, rel_tol=1e-12)
    return before != now


def _merged(first: Verdict, second: Verdict) -> Verdict:
    """`first`, with its gaps filled from `second`."""
    gaps = {part: getattr(second, part) for part in _GIVEN if getattr(first, part) is None}
    merged = replace(first, **gaps)
    return merged if merged.verdict is None else replace(merged, reason=None)
