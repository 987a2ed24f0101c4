"""Grades on a scale: a labeler's against the true ones, and raters' among each other."""

from dataclasses import replace
from functools import partial

import numpy as np

from analysis.estimators import unweighted
from analysis.estimators.estimate import Floats, Ints, ratio
from analysis.estimators.figures import COEFFICIENT, Figure, Figures, mean, share, within

_MOST_RANKED = 600
"""With more categories, ranking each replicate anew is both slow and needless."""


def validity_scale(truth: Floats, said: Floats, span: float) -> Figures:
    """`span` is the distance between the scale's ends. `bias` is the labeler minus the truth."""
    gap, both = said - truth, ~np.isnan(truth + said)
    library = partial(unweighted.scipy_stats, truth, said)
    return {
        "bias": mean(gap, (-span, span)),
        "mae": mean(abs(gap), (0.0, span)).by_scikit_learn("mean_absolute_error", truth, said),
        "within_one": share(abs(gap) <= 1 + 1e-9, both),
        "weighted_kappa": weighted_kappa(truth, said),
        "pearson": replace(_pearson(truth, said), library=partial(library, "pearsonr")),
        "spearman": replace(_spearman(truth, said), library=partial(library, "spearmanr")),
    }


def nearest_band(grades: Floats, centres: Floats) -> Ints:
    return np.searchsorted((centres[1:] + centres[:-1]) / 2, grades, side="right")


def by_band(truth: Floats, said: Floats, centres: Floats) -> Figures:
    """The mean true grade where the labeler's lies nearest to each of `centres`, by its place."""
    band = nearest_band(said, centres)
    judged, ends = within(truth, ~np.isnan(said)), (centres[0], centres[-1])
    return {str(at): mean(within(judged, band == at), ends) for at in range(len(centres))}


def weighted_kappa(first: Floats, second: Floats) -> Figure:
    """2 cov / (var + var + (mean - mean)^2): on whole grades, Cohen's with quadratic weights."""
    both = ~np.isnan(first + second)
    terms = np.where(both, [both, first, second, first * second, first**2 + second**2], 0.0)

    def formula(sums: Floats) -> Floats:
        a, b, product, squares = ratio(sums[1:], sums[0])
        return ratio(2 * (product - a * b), squares - 2 * a * b)

    return Figure(terms, formula, (both,), COEFFICIENT)


def pair_on_scale(votes: Floats) -> Figures:
    """Two raters' weighted kappa, and how often they give the same grade."""
    first, second = votes.T
    same = share(first == second, ~np.isnan(first + second))
    return {"weighted_kappa": weighted_kappa(first, second), "raw_agreement": same}


def interval_alpha(votes: Floats) -> Figures:
    """Krippendorff's alpha with squared distances, on the answers with two votes or more."""
    cast = (~np.isnan(votes)).sum(axis=1)
    pairable = cast >= 2
    sums, squares = (np.nansum(votes**power, axis=1) * pairable for power in (1, 2))
    apart = (cast * squares - sums**2) / np.maximum(cast - 1, 1)

    def formula(summed: Floats) -> Floats:
        total, of_votes, of_squares, distance = summed
        spread = ratio(of_squares, total) - ratio(of_votes, total) ** 2
        return 1 - ratio(ratio((total - 1) * distance, total**2), spread)

    terms = np.array([cast * pairable, sums, squares, apart])
    library = partial(unweighted.interval_alpha, np.where(pairable[:, None], votes, np.nan))
    return {"krippendorff_alpha": Figure(terms, formula, (pairable,), COEFFICIENT, library)}


def _pearson(first: Floats, second: Floats) -> Figure:
    both = ~np.isnan(first + second)
    # On values within -1 and 1, a variance of zero stands out from the error of rounding.
    a, b = (ratio(x, max(abs(x[both]).max(initial=0), 1)) for x in (first, second))

    def formula(sums: Floats) -> Floats:
        of_a, of_b, product, *squares = ratio(sums[1:], sums[0])
        spreads = np.array([squares[0] - of_a**2, squares[1] - of_b**2])
        return _correlation(product - of_a * of_b, spreads)

    terms = np.where(both, [both, a, b, a * b, a**2, b**2], 0.0)
    return Figure(terms, formula, (both,), COEFFICIENT)


def _spearman(first: Floats, second: Floats) -> Figure:
    """Pearson's correlation of the mid-ranks, whose sums are the categories' own totals."""
    both = ~np.isnan(first + second)
    if not 0 < both.sum() <= _MOST_RANKED:
        return replace(_pearson(first, second), refit=partial(_spearman_near, first, second))

    def formula(totals: Floats) -> Floats:
        shares = ratio(totals, totals.sum(axis=0))
        a, b = (_mid_sums(shares, each[both]) - 0.5 for each in (first, second))
        weighed = shares * a
        spreads = np.array([(weighed * a).sum(axis=0), (shares * b * b).sum(axis=0)])
        return _correlation((weighed * b).sum(axis=0), spreads)

    own = np.flatnonzero(both)[:, None] == np.arange(len(both))
    return Figure(own.astype(np.float64), formula, (both,), COEFFICIENT)


def _spearman_near(first: Floats, second: Floats, totals: Floats) -> Figure:
    """Pearson's correlation of the mid-ranks at `totals`, and so exact there.

    Other totals would move the ranks. One more sum holds the first-order effect of that.
    """
    both = ~np.isnan(first + second)
    values = [np.where(both, each, 0.0) for each in (first, second)]
    shares = np.nan_to_num(ratio(totals * both, totals @ both))
    ranks = [_mid_sums(shares, each) for each in values]
    of_ranks = _pearson(within(ranks[0], both), ranks[1])
    spreads = [np.sqrt(shares @ (each - 0.5) ** 2) for each in ranks]
    scores = [ratio(each - 0.5, spread) for each, spread in zip(ranks, spreads, strict=True)]
    rho = of_ranks.value(totals)
    # A category's weight lifts the ranks of all above it, and `slope` is what each rank is worth.
    slopes = (ratio(shares * (scores[1 - at] - rho * scores[at]), spreads[at]) for at in (0, 1))
    effect = -sum(map(_mid_sums, slopes, values)) * both

    def formula(sums: Floats) -> Floats:
        return of_ranks.formula(sums[:-1]) + ratio(sums[-1], sums[0])

    return Figure(np.vstack([of_ranks.terms, np.nan_to_num(effect)]), formula, (both,), COEFFICIENT)


def _correlation(covariance: Floats, variances: Floats) -> Floats:
    varying = variances.min(axis=0) > 1e-12
    return ratio(covariance, np.sqrt(np.where(varying, variances.prod(axis=0), 0)))


def _mid_sums(weights: Floats, values: Floats) -> Floats:
    """Per category, the weight (categories x ..) of all lower values and half that of its own."""
    levels, places = np.unique(values, return_inverse=True)
    order = np.argsort(places, kind="stable")
    totals = np.add.reduceat(weights[order], np.searchsorted(places[order], range(len(levels))))
    return np.asarray((np.cumsum(totals, axis=0) - totals / 2)[places])
