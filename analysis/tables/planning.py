"""`labelaudit plan`: what label budgets would buy, and what they would cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np

from analysis.basis import evidence_of
from analysis.context import Context
from analysis.estimators import Column, Estimate, Evidence
from analysis.estimators.estimate import Floats, Ints
from analysis.estimators.figures import Family
from analysis.estimators.forecast import expected_widths
from analysis.estimators.tally import Tally, tally
from analysis.estimators.validity import rate, validity
from analysis.groups import ALL, Group
from analysis.phrases import count
from analysis.tables.needs import Unavailable
from analysis.tables.rows import Row, row
from analysis.tables.table import declare
from study import Design, UserError
from study.design.allocation import allocate
from study.design.frame import Frame

_BUDGETS = (50, 100, 150, 200, 300, 400, 600, 800, 1200, 1600)
_ASSUMED_SECONDS = 20.0
_ASSUMED_RATES = {
    (0, 0): 0.08,
    (0, 1): 0.25,
    (1, 0): 0.55,
    (1, 1): 0.88,
    (None, 0): 0.15,
    (None, 1): 0.65,
}
"""The failure rate by the judge's and the baseline's flag, until labels say otherwise."""
_PRIOR_LABELS = 2


@dataclass(frozen=True)
class Plan:
    context: Context
    frame: Frame
    annotators: int = 3
    seconds: float | None = None
    """Per label. By default the annotators' median so far, or failing that an assumed 20."""

    def rows(self, budgets: Sequence[int] = ()) -> Iterator[Row]:
        """Per budget and figure, the expected interval width as the row's `estimate`."""
        held, size = len(self.context.data.sample), len(self.frame.rows)
        for budget in budgets:
            self.frame.strata.check_budget(budget)
            if budget < held:
                raise UserError(f"The sample already has {held:,} answers; plan for that or more.")
        usual = [n for n in (*_BUDGETS, held, 2 * held, 4 * held) if self._least <= n < size]
        if size <= _BUDGETS[-1] or not usual:
            usual.append(size)
        whole = Group(ALL, self.context.basis.population)
        for budget in sorted(set(budgets or usual)):
            for (labeler, metric), width in self._widths(budget).items():
                notes = ["undefined: no answer is flagged"] if isnan(width) else []
                keys: Row = {"labeler": labeler, "budget": budget, "hours": self.hours(budget)}
                yield row(metric, Estimate(width), whole, [*notes, self.grounds], **keys)

    def budget_for(self, width: float, metric: str) -> int:
        """The smallest budget that makes `metric`'s intervals that narrow, for both roles."""

        def too_wide(n: int) -> bool:
            return any(
                each > width for (_, name), each in self._widths(n).items() if name == metric
            )

        size, low, high = len(self.frame.rows), self._least, self._least
        while high < size and too_wide(high):
            low, high = high + 1, min(2 * high, size)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if too_wide(middle) else (low, middle)
        return high

    def hours(self, budget: int) -> float:
        """All annotators' hours together, for the answers that are still unlabelled."""
        done = len(self.context.basis.evidence.rows) if self.context.data.frame else 0
        return (budget - done) * self.annotators * self.seconds_per_label / 3600

    @cached_property
    def seconds_per_label(self) -> float:
        timed = self.context.basis.labels["seconds"].dropna()
        return self.seconds or (float(timed.median()) if len(timed) else _ASSUMED_SECONDS)

    @cached_property
    def labelled(self) -> Ints:
        """The answers whose labels inform the plan; none where their selection is unknown."""
        basis = self.context.basis
        rows = basis.evidence.rows
        return rows[(basis.outcomes[rows] >= 0) & (basis.kind != "unstated")]

    @property
    def grounds(self) -> str:
        labels = len(self.labelled)
        basis = f"the {count(labels, 'label')} so far" if labels else "assumed rates in each cell"
        return f"expected width of the 95% interval, from {basis}"

    @property
    def _least(self) -> int:
        return max(self.frame.strata.least_budget, len(self.context.data.sample))

    def _widths(self, n: int) -> dict[tuple[str | None, str], float]:
        """The widths if the uniform arm and the labels both came out exactly as expected."""
        strata = self.frame.strata
        held = strata.count(self.frame.places(self.context.data.sample))
        uniform = np.diff(np.cumsum(strata.size) * (n // 2) // len(strata.of), prepend=0)
        if np.maximum(uniform, held).sum() > n:
            uniform = np.minimum(uniform, held)
        labels = allocate(strata, uniform, held, n, self.frame.design.disagreement_share)
        return {
            (labeler, metric): width
            for labeler, (family, counts) in self._figures.items()
            for metric, width in expected_widths(
                counts, family, self._shares, strata.cell, strata.size, labels
            ).items()
        }

    @cached_property
    def _population(self) -> Evidence:
        return evidence_of(self.frame, self.labelled[:0], len(self.context.data.answers))

    @cached_property
    def _figures(self) -> dict[str | None, tuple[Family, Tally]]:
        design, population = self.frame.design, self._population
        truth = Column.of_flags(self.context.basis.outcomes, revealed=True)
        figures: dict[str | None, tuple[Family, Tally]] = {None: (rate, tally(population, [truth]))}
        for name in (n for n in self.context.flags if n in (design.baseline, design.judge)):
            flags = Column.of_flags(self.context.flags[name])
            figures[name] = validity, tally(population, [truth, flags])
        return figures

    @cached_property
    def _shares(self) -> Floats:
        """Each cell's rate so far, pulled a little toward the assumed one: none is 0 or 1."""
        design, cells = self.frame.design, self._population.cells[self.labelled]
        assumed = np.array(
            [_ASSUMED_RATES[cell.judge, cell.baseline or 0] for cell in design.cells]
        )
        # Where the leading labeler seldom flags, failures are rare, and so are those it misses.
        said = np.array([c.baseline if c.judge is None else c.judge for c in design.cells])
        flagged = float(said[self.frame.cells].mean())
        if 0 < flagged < 0.5:
            assumed[said == 0] *= flagged / (1 - flagged)
        failed = self.context.truth.at(self.labelled) == 1
        failures, labels = (np.bincount(cells, x, len(assumed)) for x in (failed, None))
        rates = (failures + _PRIOR_LABELS * assumed) / (labels + _PRIOR_LABELS)
        return np.column_stack([1 - rates, rates])


@declare("Expected interval widths by budget", keys=("budget", "labeler"), columns=["hours"])
def plan(context: Context) -> Iterator[Row]:
    try:
        frame = context.frame(Design(judge=context.judge))
    except UserError:
        raise Unavailable(
            "needs answers that ROUGE has labelled: `labelaudit import STUDY FILE`"
        ) from None
    return Plan(context, frame).rows()
