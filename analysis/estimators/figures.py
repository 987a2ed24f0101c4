"""A figure is a function of weighted answers. These are the pieces that all of them are made of.

Values are arrays with one entry per kind of answer, and NaN leaves a kind out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isnan

import numpy as np

from analysis.estimators.estimate import Floats, Mask, ratio
from analysis.estimators.unweighted import scikit_learn


@dataclass(frozen=True, eq=False)
class Figure:
    value: Callable[[Floats], Floats]
    """From weights (.. x kinds) to the figure; NaN where it does not exist."""
    bases: tuple[Mask, ...]
    """The kinds in each of its denominators."""
    limits: tuple[float, float] = (0.0, 1.0)
    library: Callable[[Floats], float] | None = None
    """The same figure by a library, for weights that are counts."""

    def counted(self, counts: Floats) -> float:
        """The figure of so many answers of each kind, unweighted."""
        value = float(self.value(counts))
        return value if self.library is None or isnan(value) else self.library(counts)

    def by_scikit_learn(self, function: str, truth: Floats, said: Floats) -> "Figure":
        return replace(self, library=partial(scikit_learn, function, truth, said))

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(
            lambda weights: self.value(weights) - other.value(weights),
            self.bases + other.bases,
            (self.limits[0] - other.limits[1], self.limits[1] - other.limits[0]),
            lambda counts: self.counted(counts) - other.counted(counts),
        )


Figures = dict[str, Figure]
Family = Callable[..., Figures]
"""From each column's values, the truth first, to figures by metric."""


def within(values: Floats, keep: Mask) -> Floats:
    return np.where(keep, values, np.nan)


def quotient(top: Floats, bottom: Floats, limits: tuple[float, float] = (0.0, 1.0)) -> Figure:
    """sum(w top) / sum(w bottom)."""
    counted = ~np.isnan(top + bottom)
    above, below = np.where(counted, top, 0.0), np.where(counted, bottom, 0.0)
    return Figure(lambda weights: ratio(weights @ above, weights @ below), (below != 0,), limits)


def mean(values: Floats, limits: tuple[float, float] = (0.0, 1.0)) -> Figure:
    return quotient(values, np.ones_like(values), limits)


def share(event: Mask, among: Mask) -> Figure:
    return quotient((event & among).astype(np.float64), among.astype(np.float64))


def shares(values: Floats, names: Sequence[str]) -> Figures:
    """The share of each class. `values` are places in `names`."""
    return {name: share(values == place, ~np.isnan(values)) for place, name in enumerate(names)}


def kappa(first: Floats, second: Floats) -> Figure:
    """Cohen's (1960) kappa: (observed - chance) / (1 - chance), for any number of classes."""
    both = ~np.isnan(first + second)
    classes = np.intersect1d(first[both], second[both])
    said = [(each == classes[:, None]) & both for each in (first, second)]
    counted = np.vstack([both, first == second, *said]).astype(np.float64)

    def value(weights: Floats) -> Floats:
        sums = counted @ weights.T
        shares = ratio(sums[1:], sums[0])
        chance = (shares[1 : 1 + len(classes)] * shares[1 + len(classes) :]).sum(axis=0)
        return beyond_chance(shares[0], chance)

    return Figure(value, (both,), (-1.0, 1.0)).by_scikit_learn("cohen_kappa_score", first, second)


def beyond_chance(observed: Floats, chance: Floats) -> Floats:
    return ratio(observed - chance, 1 - chance)


def paired(family: Family) -> Family:
    """One labeler's figures minus another's, on the answers that both judged."""

    def figures(truth: Floats, first: Floats, second: Floats) -> Figures:
        truth = within(truth, ~np.isnan(first + second))
        return _minus(family(truth, first), family(truth, second))

    return figures


def contrasted(family: Family) -> Family:
    """One group's figures minus another's. The last column is 1 in the first and 0 in the other."""

    def figures(truth: Floats, *columns: Floats) -> Figures:
        *rest, side = columns
        return _minus(*(family(within(truth, side == each), *rest) for each in (1, 0)))

    return figures


def _minus(first: Figures, second: Figures) -> Figures:
    return {metric: figure - second[metric] for metric, figure in first.items()}
