"""A population figure as rows: its estimates, what stands beside them, and what they lean on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from analysis.context import Context
from analysis.estimators import RATE, Column, Estimate, Evidence, Result, infer
from analysis.estimators.figures import Family
from analysis.groups import ALL, Group
from analysis.tables.caveats import figure_notes, labeler_notes
from analysis.tables.rows import Row, row

_LINEAR = (RATE, "precision", "accuracy")


@dataclass(frozen=True)
class Inference:
    """A family's figures of the consensus, then some labelers' flags, then any `more` columns."""

    context: Context
    family: Family
    group: Group
    labelers: Sequence[str] = ()
    more: Sequence[Column] = ()
    evidence: Evidence | None = None
    """By default, all the labels that count."""
    truth: Column | None = None
    """By default, the consensus."""
    sealed: bool = False
    """Whether the evidence is the holdout."""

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
        estimate, notes = figure_notes(self.context, self.result, metric)
        return estimate, notes + self._about_labelers

    @property
    def _columns(self) -> list[Column]:
        flags = [self.context.columns[name] for name in self.labelers]
        return [self.truth or self.context.truth, *flags, *self.more]

    def _on(self, evidence: Evidence) -> Result:
        among, seed = self.group.members, self.context.seed
        return infer(evidence, self.family, self._columns, among, seed=seed)

    @cached_property
    def _about_labelers(self) -> list[str]:
        return list(labeler_notes(self.context, self.labelers, self.group, self.sealed))

    @property
    def _sides(self) -> dict[str, Any]:
        sides = {"unweighted": self.result.unweighted, "unbiased": self._is_unbiased}
        if self.context.basis.census and not any(each.revealed for each in self._columns[1:]):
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
            and not isnan(context.truth.levels.sum())
            and {*self.labelers} <= {context.baseline, design and design.judge}
            and not any(each.revealed for each in self._columns[1:])
            and len(np.unique(tally.cell)) == len(tally.cell)
            and not (len(tally.open_part) or tally.borrowed.any())
        )
