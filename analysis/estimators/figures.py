"""A figure is a formula of a few sums over the answers. These are the pieces of all figures.

Values are arrays with one entry per category of answer, and NaN leaves a category out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isnan

import numpy as np

from analysis.estimators.estimate import Floats, Mask, ratio
from analysis.estimators.unweighted import scikit_learn

Limits = tuple[float, float]
COEFFICIENT, UNBOUNDED = (-1.0, 1.0), (-np.inf, np.inf)


@dataclass(frozen=True, eq=False)
class Figure:
    """`formula(terms @ totals)`, where `totals` holds the answers of each category.

    Replicates of the few sums take far less room than replicates of the totals would.
    """

    terms: Floats
    """Sums x categories: what one answer of each category adds to each sum."""
    formula: Callable[[Floats], Floats]
    """From sums (sums x ..) to the figure; NaN where it does not exist."""
    bases: tuple[Mask, ...]
    """The categories in each of its denominators."""
    limits: Limits = (0.0, 1.0)
    library: Callable[[Floats], float] | None = None
    """The same figure by a library, for totals that are counts."""
    refit: Callable[[Floats], "Figure"] | None = None
    """For a figure of ranks, whose terms depend on the totals: the figure near some totals."""
    side: Mask | None = None
    """For a difference between two groups, the categories in the first."""

    def near(self, totals: Floats) -> "Figure":
        return self if self.refit is None else replace(self.refit(totals), side=self.side)

    def value(self, totals: Floats) -> float:
        figure = self.near(totals)
        return float(figure.formula(figure.terms @ totals))

    def counted(self, counts: Floats) -> float:
        """The figure of so many answers of each category, unweighted."""
        value = self.value(counts)
        return value if self.library is None or isnan(value) else self.library(counts)

    def by_scikit_learn(self, function: str, truth: Floats, said: Floats) -> "Figure":
        return replace(self, library=partial(scikit_learn, function, truth, said))

    def __sub__(self, other: "Figure") -> "Figure":
        limits = (self.limits[0] - other.limits[1], self.limits[1] - other.limits[0])
        gap = combined(np.subtract, [self, other], self.bases + other.bases, limits)
        return replace(gap, library=lambda counts: self.counted(counts) - other.counted(counts))


def combined(
    how: Callable[..., Floats], figures: Sequence[Figure], bases: tuple[Mask, ...], limits: Limits
) -> Figure:
    """The figure that `how` makes of the values of other figures."""
    ends = np.cumsum([0, *(len(each.terms) for each in figures)]).tolist()

    def formula(sums: Floats) -> Floats:
        return how(*(x.formula(sums[ends[at] : ends[at + 1]]) for at, x in enumerate(figures)))

    def refit(totals: Floats) -> Figure:
        return combined(how, [each.near(totals) for each in figures], bases, limits)

    terms, ranked = np.vstack([x.terms for x in figures]), any(x.refit for x in figures)
    return Figure(terms, formula, bases, limits, refit=refit if ranked else None)


Figures = dict[str, Figure]
Family = Callable[..., Figures]
"""From each column's values, the truth first, to figures by metric."""


def within(values: Floats, keep: Mask) -> Floats:
    return np.where(keep, values, np.nan)


def quotient(top: Floats, bottom: Floats, limits: Limits = (0.0, 1.0)) -> Figure:
    """sum(w top) / sum(w bottom)."""
    terms = np.where(np.isnan(top + bottom), 0.0, [top, bottom])
    return Figure(terms, lambda sums: ratio(sums[0], sums[1]), (terms[1] != 0,), limits)


def mean(values: Floats, limits: Limits = (0.0, 1.0)) -> Figure:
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
    terms = np.vstack([both, first == second, *said]).astype(np.float64)

    def formula(sums: Floats) -> Floats:
        shares = ratio(sums[1:], sums[0])
        chance = (shares[1 : 1 + len(classes)] * shares[1 + len(classes) :]).sum(axis=0)
        return beyond_chance(shares[0], chance)

    figure = Figure(terms, formula, (both,), COEFFICIENT)
    return figure.by_scikit_learn("cohen_kappa_score", first, second)


def beyond_chance(observed: Floats, chance: Floats) -> Floats:
    return ratio(observed - chance, 1 - chance)


def paired(family: Family) -> Family:
    """One labeler's figures minus another's, on the answers that both judged."""

    def figures(truth: Floats, first: Floats, second: Floats) -> Figures:
        truth = within(truth, ~np.isnan(first + second))
        return _minus(family(truth, first), family(truth, second))

    return figures


def overstated(family: Family) -> Family:
    """A population's figures by a labeler's verdicts, minus those by the truth."""

    def figures(truth: Floats, said: Floats) -> Figures:
        return _minus(family(said), family(truth))

    return figures


def contrasted(family: Family) -> Family:
    """One group's figures minus another's. The last column is 1 in the first and 0 in the other."""

    def figures(truth: Floats, *columns: Floats) -> Figures:
        *rest, side = columns
        gaps = _minus(*(family(within(truth, side == each), *rest) for each in (1, 0)))
        return {metric: replace(gap, side=side == 1) for metric, gap in gaps.items()}

    return figures


def _minus(first: Figures, second: Figures) -> Figures:
    return {metric: figure - second[metric] for metric, figure in first.items()}
