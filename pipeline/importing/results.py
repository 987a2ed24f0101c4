"""Stores imported verdicts and scores, and refuses or replaces those that contradict the study."""

import math
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, replace

from pipeline.importing.layout import ImportLayout
from pipeline.importing.verdict_reader import Ids
from study import Cutoff, LabelerKind, Parts, Scope, Score, StoredLabeler, Study, UserError, Verdict
from study.files import FileRow, Rows

_IMPORTED = {"imported": True}
_GIVEN = ("verdict", "score", "reply", "in_order", "reversed")


class Results:
    """Counts, by name, the rows that had a value and those that were blank."""

    def __init__(self, study: Study, layout: ImportLayout) -> None:
        self._study, self._table, self._replacing = study, layout.table, layout.options.replace
        self.replaced: Counter[str] = Counter()
        self.labelers: set[str] = set()
        self.verdicts: dict[str, Counter[str]] = {}
        self.scores: dict[str, Counter[str]] = {}

    def add_verdicts(
        self, name: str, criterion: str, cutoff: Cutoff | None, rows: Rows, ids: Ids, parts: Parts
    ) -> None:
        store, task = self._study.verdicts, self._study.task
        self.labelers.add(name)
        if name not in store.labelers():
            kind: LabelerKind = "metric" if name == task.baseline else "judge"
            store.add_labeler(StoredLabeler(name, kind, _IMPORTED))
        imported = "imported" in store.labelers()[name].settings
        if cutoff and imported:
            self._set_cutoff(store.labelers()[name], criterion, cutoff)
        parts = {**parts, "reason": _reasons(parts["verdict"])}
        if not imported or store.add_new(name, ids, parts, criterion) < len(ids):
            self._compare_verdicts(name, criterion, cutoff, rows, ids, parts)
        names = {each.value: each.name for each in task.criterion(criterion).scale.options}
        key = f"{name}.{criterion}" if len(task.criteria) > 1 else name
        counts = self.verdicts.setdefault(key, Counter())
        for verdict, count in Counter(parts["verdict"]).items():
            counts["blank" if verdict is None else names.get(verdict, "between grades")] += count

    def add_scores(self, name: str, rows: Rows, ids: Ids, values: Sequence[float | None]) -> None:
        store = self._study.scores
        if name not in store.detectors():
            store.add_detector(name, _IMPORTED)
        imported = "imported" in store.detectors()[name]
        parts: Parts = {"value": values, "reason": _reasons(values)}
        if not imported or store.add_new(name, ids, parts) < len(ids):
            self._compare_scores(name, imported, rows, list(map(Score, ids, *parts.values())))
        blank = values.count(None)
        counts = self.scores.setdefault(name, Counter())
        counts += Counter(scores=len(values) - blank, blank=blank)

    def _compare_verdicts(
        self, name: str, criterion: str, cutoff: Cutoff | None, rows: Rows, ids: Ids, parts: Parts
    ) -> None:
        """For a batch of which the study has some."""
        store = self._study.verdicts
        imported = "imported" in store.labelers()[name].settings
        stored, new, corrected = store.get(name, ids, criterion), [], []
        named = criterion if self._study.task.place(criterion) else None
        for row, answer_id, *given in zip(rows, ids, *parts.values(), strict=True):
            each = Verdict(answer_id, criterion=named, **dict(zip(parts, given, strict=True)))
            before = stored.get(each.key)
            if before and imported and self._replacing and _corrects(before, each):
                corrected.append(_with_other_order(each, before))
                continue
            for part in ("verdict", "reversed", *(["score"] if cutoff else [])):
                old, now = getattr(before, part, None), getattr(each, part)
                if _contradicts(old, now, imported):
                    raise self._conflict(row, name, each.answer_id, old, now, "--verdicts")
            if (merged := _merged(before, each) if before else each) != before:
                new.append(merged)
        if imported:
            store.add(name, new, overwrite=True)
            self._correct(name, criterion, corrected)

    def _compare_scores(self, name: str, imported: bool, rows: Rows, scores: list[Score]) -> None:
        stored = self._study.answers.scores(name, (each.answer_id for each in scores))
        corrected = []
        for row, each in zip(rows, scores, strict=True):
            before = stored.get(each.answer_id)
            differs = _contradicts(before, each.value, imported)
            if imported and self._replacing and before is not None:
                corrected += [each.answer_id] if differs or each.value is None else []
            elif differs:
                raise self._conflict(row, name, each.answer_id, before, each.value, "--scores")
        if corrected:
            self._study.corrections.remove_scores(name, corrected)
            self.replaced["scores"] += len(corrected)
        if imported:
            self._study.scores.add(name, scores)

    def _set_cutoff(self, labeler: StoredLabeler, criterion: str, cutoff: Cutoff) -> None:
        store, before = self._study.verdicts, labeler.cutoff(criterion)
        if before == cutoff:
            return
        if self._replacing:
            self._apply(labeler.name, criterion, cutoff)
        elif before or store.coverage(labeler.name, Scope(criterion=criterion))[0]:
            raise UserError(
                f"The study has verdicts of {labeler.name!r} by {before or 'no threshold'}, and "
                f"these go by {cutoff}. Add --replace, or give them another name with --verdicts "
                "NAME=COLUMN."
            )
        labeler = store.labeler(labeler.name)
        cutoffs = {**labeler.settings.get("cutoffs", {}), criterion: astuple(cutoff)}
        store.set_settings(labeler.name, {**labeler.settings, "cutoffs": cutoffs})

    def _apply(self, name: str, criterion: str, cutoff: Cutoff) -> None:
        """A new threshold holds for all stored scores, also those that the file does not have."""
        stored = self._study.verdicts.get(name, self._study.answers.ids(), criterion).values()
        if sides := self._study.task.pass_and_fail(criterion):
            scored = ((x, cutoff.passes(x.score)) for x in stored if x.score is not None)
            again = ((x, sides[0] if passes else sides[1]) for x, passes in scored)
            changed = [replace(x, verdict=now, reason=None) for x, now in again if now != x.verdict]
            self._correct(name, criterion, changed)

    def _correct(self, name: str, criterion: str, verdicts: Sequence[Verdict]) -> None:
        if verdicts:
            self._study.corrections.remove_verdicts(name, criterion, verdicts)
            self.replaced["verdicts"] += self._study.verdicts.add(name, verdicts)

    def _conflict(
        self, row: FileRow, name: str, answer_id: str, before: object, now: object, flag: str
    ) -> UserError:
        has = f"computes {name!r} itself" if before is None else f"has {before} from {name!r}"
        fix = "Import" if before is None or self._replacing else "Add --replace, or import"
        return UserError(
            f"{self._table.where(row)} gives {now} for the id {answer_id!r}, but the study "
            f"already {has}. {fix} these under another name, for example "
            f"{flag} {shlex.quote(f'{name}_2={name}')}."
        )


def _reasons(values: Sequence[object]) -> list[str | None]:
    return ["blank in the imported file" if each is None else None for each in values]


def _contradicts(before: object, now: object, imported: bool) -> bool:
    if now is None or before is None:
        return now is not None and not imported
    if isinstance(before, float) and isinstance(now, float):
        # A spreadsheet keeps 15 digits of an exported score.
        return not math.isclose(before, now, rel_tol=1e-12)
    return before != now


def _corrects(stored: Verdict, new: Verdict) -> bool:
    """A blank cell takes a verdict back."""
    parts = ((getattr(stored, part), getattr(new, part)) for part in _GIVEN)
    blanked = new.verdict is None and stored.verdict is not None
    return blanked or any(_contradicts(old, now, True) for old, now in parts)


def _with_other_order(new: Verdict, stored: Verdict) -> Verdict:
    """A pair's reversed verdict stays, unless the file gives both orders."""
    if stored.reversed is None or new.in_order is not None or new.reversed is not None:
        return new
    return replace(new, in_order=new.verdict, reversed=stored.reversed)


def _merged(first: Verdict, second: Verdict) -> Verdict:
    """`first`, with its gaps filled from `second`."""
    gaps = {part: getattr(second, part) for part in _GIVEN if getattr(first, part) is None}
    merged = replace(first, **gaps)
    return merged if merged.verdict is None else replace(merged, reason=None)
