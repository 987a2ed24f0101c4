"""A population figure as rows: its estimates, what stands beside them, and what they lean on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from analysis.angles import Angle
from analysis.context import Context, Lens
from analysis.estimators import RATE, Column, Estimate, Evidence, Result, infer
from analysis.estimators.figures import Family
from analysis.groups import ALL, Group
from analysis.tables.caveats import figure_notes, labeler_notes, unjudged_notes
from analysis.tables.rows import Row, row

_LINEAR = (RATE, "rate", "mean", "win_rate", "precision", "accuracy")


@dataclass(frozen=True)
class Inference:
    """A family's figures of the consensus, then some labelers, then any `more` columns."""

    context: Context
    family: Family
    group: Group
    labelers: Sequence[str] = ()
    more: Sequence[Column] = ()
    evidence: Evidence | None = None
    """By default, all the labels that count."""
    lens: Lens | None = None
    """By default, flags."""
    sealed: bool = False
    """Whether the evidence is the holdout."""

    @classmethod
    def of(
        cls,
        context: Context,
        angle: Angle,
        group: Group,
        labelers: Sequence[str] = (),
        holdout: Evidence | None = None,
    ) -> "Inference":
        return cls(context, angle.family, group, labelers, (), holdout, angle.lens, bool(holdout))

    @cached_property
    def result(self) -> Result:
        return self._on(self.evidence or self.context.basis.evidence)

    def rows(self, beside: Sequence[str] = (), **keys: Any) -> Iterator[Row]:
        """A row a metric. `beside` picks from unweighted, census, answers, labels and unbiased."""
        tally, sides = self.result.tally, self._sides
        for metric in self.result.figures:
            estimate, notes = self.reported(metric)
            found = {"answers": tally.size.sum(), "labels": int(tally.labelled.sum())}
            found |= {key: sides[key](metric) for key in beside if key in sides}
            shown = {key: found[key] for key in beside if key in found}
            yield row(metric, estimate, self.group, notes, **keys, **shown)

    def reported(self, metric: str) -> tuple[Estimate, list[str]]:
        """A metric's estimate as the report may show it, with its notes."""
        estimate, notes = figure_notes(self.context, self.result, metric, nominal=not self.more)
        return estimate, notes + self._about_labelers

    @property
    def _columns(self) -> list[Column]:
        lens = self.lens or self.context.flagged
        return [lens.truth, *(lens.columns[name] for name in self.labelers), *self.more]

    def _on(self, evidence: Evidence) -> Result:
        among, seed = self.group.members, self.context.seed
        return infer(evidence, self.family, self._columns, among, seed=seed)

    @cached_property
    def _about_labelers(self) -> list[str]:
        return list(labeler_notes(self.context, self.labelers, self.group, self.sealed))

    @property
    def _sides(self) -> dict[str, Any]:
        sides = {"unweighted": self.result.unweighted, "unbiased": self._is_unbiased}
        if self.context.basis.census and self.context.sampled.keys().isdisjoint(self.labelers):
            return sides | {"census": lambda metric: self._census.unweighted(metric)}
        return sides

    @cached_property
    def _census(self) -> Result:
        return self._on(self.context.basis.census or self.context.basis.evidence)

    def _is_unbiased(self, metric: str) -> bool:
        """Whether the figure is a fixed linear function of whole cells that all have a label."""
        context, tally, design = self.context, self.result.tally, self.context.data.design
        return bool(
            metric in _LINEAR
            and self.group.name == ALL
            and context.basis.kind in ("sample", "census")
            and not context.basis.provisional
            and not isnan(self._columns[0].levels.sum())
            and {*self.labelers} <= {context.baseline, design and design.judge}
            and not any(each.revealed for each in self._columns[1:])
            and len(np.unique(tally.cell)) == len(tally.cell)
            and not (len(tally.open_part) or tally.borrowed.any())
        )


def verdict_rows(
    context: Context,
    family: Family,
    labeler: str,
    columns: Sequence[Column],
    group: Group,
    **keys: Any,
) -> Iterator[Row]:
    """Figures of a labeler's own verdicts: exact, or estimated if it followed the sample."""
    basis, sampled = context.basis, context.sampled.get(labeler)
    evidence = basis.pooled(np.flatnonzero(basis.population)) if sampled is None else basis.drawn
    outcomes = [each.as_outcome(True if sampled is None else sampled) for each in columns]
    result = infer(evidence, family, outcomes, group.members, seed=context.seed)
    for metric in result.figures:
        estimate, notes = figure_notes(context, result, metric)
        notes += unjudged_notes(context, labeler, group)
        yield row(metric, estimate, group, notes, labeler=labeler, **keys)
