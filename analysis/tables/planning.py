"""`labelaudit plan`: what label budgets would buy, and what they would cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np
import pandas as pd

from analysis.context import Context
from analysis.estimators import RATE, Estimate
from analysis.groups import ALL, Group
from analysis.phrases import count
from analysis.planning.forecast import Figure, Forecast, expected_rates
from analysis.tables.needs import Unavailable
from analysis.tables.rows import Row, row
from analysis.tables.table import declare
from annotate.sampling import Strata
from annotate.sampling.drawing import check_budget
from study import Design, UserError
from study.cells import FLAGGED_BY_JUDGE, FLAGGED_BY_ROUGE, Cell, assign_cells
from study.consensus import INCORRECT
from study.records import ROUGE

_BUDGETS = (50, 100, 150, 200, 300, 400, 600, 800, 1200, 1600)
_ASSUMED_SECONDS = 20.0


@dataclass(frozen=True)
class Plan:
    """`design` applies until a sample is drawn; after that, the sample's own does."""

    context: Context
    design: Design
    annotators: int = 3
    seconds: float | None = None
    """Per label. By default the annotators' median so far, or failing that an assumed 20."""

    def rows(self, budgets: Sequence[int] = ()) -> Iterator[Row]:
        """Per budget and figure, the expected interval width as the row's `estimate`."""
        held, size = len(self.context.data.sample), len(self._forecast.strata.of)
        for budget in budgets:
            check_budget(self._forecast.strata, budget)
            if budget < held:
                raise UserError(f"The sample already has {held:,} answers; plan for that or more.")
        usual = [n for n in (*_BUDGETS, 2 * held, 4 * held) if self._least <= n < size]
        ends = [held] * (held >= self._least) + [size] * (size <= _BUDGETS[-1] or not usual)
        whole = Group(ALL, self.context.basis.population)
        for budget in sorted(set(budgets or [*usual, *ends])):
            for (labeler, metric), width in self._forecast.widths(budget).items():
                notes = ["undefined: no answer is flagged"] * isnan(width)
                keys: Row = {"labeler": labeler, "budget": budget, "hours": self.hours(budget)}
                yield row(metric, Estimate(width), whole, [*notes, self.grounds], **keys)

    def budget_for(self, width: float, metric: str) -> int:
        """The budget that brings `metric`'s interval down to `width`, for ROUGE and the judge."""
        figures: list[Figure] = [(name, metric) for name in self._forecast.flags]
        return self._forecast.budget_for(
            width, [(None, RATE)] if metric == RATE else figures, self._least
        )

    def hours(self, budget: int) -> float:
        """All annotators' hours together, for the answers that are still unlabelled."""
        left = budget - (len(self.context.basis.rows) if self.context.data.design else 0)
        return left * self.annotators * self.seconds_per_label / 3600

    @cached_property
    def seconds_per_label(self) -> float:
        timed = self.context.basis.labels["seconds"].dropna()
        return self.seconds or (float(timed.median()) if len(timed) else _ASSUMED_SECONDS)

    @property
    def uses_labels(self) -> bool:
        return bool(self._labels[1].any())

    @cached_property
    def grounds(self) -> str:
        labels = int(self._labels[1].sum())
        basis = f"the {count(labels, 'label')} so far" if labels else "assumed rates in each cell"
        return f"expected width of the 95% interval, from {basis}"

    @property
    def _design(self) -> Design:
        return self.context.data.design or self.design

    @property
    def _least(self) -> int:
        strata = self._forecast.strata
        return max(min(2 * len(strata.size), len(strata.of)), len(self.context.data.sample))

    @cached_property
    def _cells(self) -> np.ndarray:
        data, population = self.context.data, self.context.basis.population
        if data.design is not None:
            return data.frame_cells
        rouge = data.verdicts.get(ROUGE)
        if rouge is None or not population.any() or (rouge[population] < 0).any():
            raise Unavailable(
                "needs answers that ROUGE has labelled: `labelaudit import STUDY FILE`"
            )
        judge = None if self._design.judge is None else data.verdicts[self._design.judge]
        return np.where(population, assign_cells(rouge, judge), -1)

    @cached_property
    def _labels(self) -> tuple[np.ndarray, np.ndarray]:
        """Hallucinations and resolved labels per cell; none where their selection is unknown."""
        evidence = self.context.basis.evidence
        usable = (evidence.outcomes >= 0) & (self.context.basis.kind != "unstated")
        cells = self._cells[evidence.rows]
        wrong = usable & (evidence.outcomes == INCORRECT)
        return np.bincount(cells[wrong], minlength=len(Cell)), np.bincount(
            cells[usable], minlength=len(Cell)
        )

    @cached_property
    def _forecast(self) -> Forecast:
        data, design = self.context.data, self._design
        members = np.flatnonzero(self._cells >= 0)
        groups = None if design.by is None else pd.factorize(data.answers[design.by])[0][members]
        strata = Strata.cut(self._cells[members], groups)
        flags = {ROUGE: FLAGGED_BY_ROUGE} | (
            {design.judge: FLAGGED_BY_JUDGE} if design.judge else {}
        )
        held = strata.count(np.searchsorted(members, data.sample["row"]))
        rates = expected_rates(*self._labels)
        return Forecast(strata, rates, flags, held, design.disagreement_share)


@declare("Expected interval widths by budget", keys=("budget", "labeler"), columns=["hours"])
def plan(context: Context) -> Iterator[Row]:
    return Plan(context, Design(judge=context.judge)).rows()
