"""`labelaudit plan`: what label budgets would buy, and what they would cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np

from analysis import angles
from analysis.context import Context
from analysis.estimators import Estimate
from analysis.estimators.estimate import Ints
from analysis.groups import ALL, Group
from analysis.phrases import count
from analysis.tables.expectation import Expectation
from analysis.tables.needs import Unavailable
from analysis.tables.rows import Row, row
from analysis.tables.table import declare
from study import Design, UserError
from study.design.allocation import allocate
from study.design.frame import Frame
from study.design.roles import default_baseline

_BUDGETS = (50, 100, 150, 200, 300, 400, 600, 800, 1200, 1600)
_ASSUMED_SECONDS = 20.0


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
                notes = ["undefined: it is not expected to exist"] if isnan(width) else []
                keys: Row = {"labeler": labeler, "budget": budget, "hours": self.hours(budget)}
                keys["criterion"] = self.context.criterion.name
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
        settled = basis.consensus["consensus"].dropna().index
        return rows[np.isin(rows, settled) & (basis.kind != "unstated")]

    @property
    def grounds(self) -> str:
        labels = len(self.labelled)
        basis = f"the {count(labels, 'label')} so far" if labels else "assumed rates in each cell"
        return f"expected width of the 95% interval, from {basis}"

    @property
    def _least(self) -> int:
        return max(self.frame.strata.least_budget, len(self.context.data.sample))

    def metric(self, wanted: str | None) -> str:
        """The figure to plan for: by default precision, or where nothing is flagged, kappa."""
        known = [metric for each in self._forecast.figures for metric in each.angle.metrics]
        if wanted in (None, "precision") and "precision" not in known:
            return next((metric for metric in known if metric.endswith("kappa")), known[0])
        wanted = angles.rate_name(self.context) if wanted == "rate" else wanted or "precision"
        if wanted not in known:
            choices = ", ".join(dict.fromkeys(known))
            raise UserError(f"This study has no figure '{wanted}'. --metric takes: {choices}.")
        return wanted

    def _widths(self, n: int) -> dict[tuple[str | None, str], float]:
        """The widths if the uniform arm and the labels both came out exactly as expected."""
        strata = self.frame.strata
        held = strata.count(self.frame.places(self.context.data.sample))
        uniform = np.diff(np.cumsum(strata.size) * (n // 2) // len(strata.of), prepend=0)
        if np.maximum(uniform, held).sum() > n:
            uniform = np.minimum(uniform, held)
        labels = allocate(strata, uniform, held, n, self.frame.design.disagreement_share)
        return self._forecast.widths(labels)

    @cached_property
    def _forecast(self) -> Expectation:
        return Expectation(self.context, self.frame, self.labelled)


@declare("Expected interval widths by budget", keys=("budget", "labeler"), columns=["hours"])
def plan(context: Context) -> Iterator[Row]:
    data = context.data
    baseline = default_baseline(data.task, data.labelers, context.judge)
    try:
        frame = context.frame(
            Design(judge=context.judge, baseline=baseline, criterion=data.criterion)
        )
    except UserError:
        raise Unavailable(
            "needs answers with their verdicts: `labelaudit import STUDY FILE`"
        ) from None
    return Plan(context, frame).rows()
