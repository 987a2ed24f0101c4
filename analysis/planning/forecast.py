"""The interval widths that a budget is expected to buy."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from analysis.estimators.completion import Totals, complete
from analysis.estimators.estimate import Codes, Estimate, Floats, Ints
from analysis.estimators.metrics import Confusion, hallucination_rate
from analysis.estimators.tally import Tally
from annotate.sampling import Strata
from annotate.sampling.allocation import allocate

ASSUMED_RATES = np.array([0.08, 0.25, 0.55, 0.88, 0.15, 0.65, 0.15, 0.65])
"""The hallucination rate that is assumed per `Cell` until labels say otherwise."""
_PRIOR_LABELS = 2

Figure = tuple[str | None, str]
"""A labeler, or None for the rate, and a metric."""


@dataclass(frozen=True)
class Forecast:
    strata: Strata
    rates: Floats
    """The expected hallucination rate per `Cell`."""
    flags: Mapping[str, Codes]
    """Each labeler's flag per `Cell`, negative where it gave no verdict."""
    held: Ints
    """The answers sampled so far, per stratum."""
    disagreement_share: float = 0.5

    def widths(self, n: int) -> dict[Figure, float]:
        """The widths if the uniform arm and the labels both came out exactly as expected."""
        size = self.strata.size
        uniform = np.diff(np.cumsum(size) * (n // 2) // size.sum(), prepend=0)
        if np.maximum(uniform, self.held).sum() > n:
            uniform = np.minimum(uniform, self.held)
        counts = allocate(self.strata, uniform, self.held, n, self.disagreement_share)

        cells, of = np.unique(self.strata.cell, return_inverse=True)
        sizes, labelled = (np.bincount(of, each).astype(np.int64) for each in (size, counts))
        effective = sizes**2 / np.bincount(of, size**2 / np.maximum(counts, 1))
        rate, none = self.rates[cells], np.zeros(len(cells), dtype=bool)
        shares = np.column_stack([1 - rate, rate, 0 * rate])
        tally = Tally(cells, 0 * cells, sizes, labelled, effective, 0 * cells, shares, none, none)

        estimates: dict[str | None, dict[str, Estimate]] = {
            None: complete(tally, hallucination_rate, seed=0)
        }
        for name, flags in self.flags.items():
            statistic = partial(_metrics, flags[cells])
            estimates[name] = complete(tally, statistic, 0, anchor=flags[cells] > 0)
        return {
            (labeler, metric): each.high - each.low
            for labeler, by_metric in estimates.items()
            for metric, each in by_metric.items()
        }

    def budget_for(self, width: float, figures: list[Figure], least: int) -> int:
        """The smallest budget from `least` up that makes all of `figures` that narrow."""

        def too_wide(n: int) -> bool:
            widths = self.widths(n)
            return any(widths[figure] > width for figure in figures)

        size = len(self.strata.of)
        low, high = least, least
        while high < size and too_wide(high):
            low, high = high + 1, min(2 * high, size)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if too_wide(middle) else (low, middle)
        return high


def expected_rates(hallucinations: Ints, labels: Ints) -> Floats:
    """Each cell's rate so far, pulled a little toward the assumed one so that none is 0 or 1."""
    return np.asarray((hallucinations + _PRIOR_LABELS * ASSUMED_RATES) / (labels + _PRIOR_LABELS))


def _metrics(flags: Codes, totals: Totals) -> dict[str, Floats]:
    return Confusion.of_totals(totals, flags > 0, flags >= 0).metrics()
