"""Grades on a scale: a labeler's against the true ones, and raters' among each other."""

from functools import partial

import numpy as np

from analysis.estimators import unweighted
from analysis.estimators.estimate import Floats, ratio
from analysis.estimators.figures import Figure, Figures, mean, share, within

_COEFFICIENT = (-1.0, 1.0)


def validity_scale(truth: Floats, said: Floats, span: float) -> Figures:
    """`span` is the distance between the scale's ends. `bias` is the labeler minus the truth."""
    gap, both = said - truth, ~np.isnan(truth + said)
    first, second = np.where(both, truth, 0.0), np.where(both, said, 0.0)

    def pearson(weights: Floats) -> Floats:
        return _correlation(weights * both, first, second)

    def spearman(weights: Floats) -> Floats:
        weights = weights * both
        return _correlation(weights, _mid_ranks(weights, first), _mid_ranks(weights, second))

    return {
        "bias": mean(gap, (-span, span)),
        "mae": mean(abs(gap), (0.0, span)).by_scikit_learn("mean_absolute_error", truth, said),
        "within_one": share(abs(gap) <= 1 + 1e-9, both),
        "weighted_kappa": weighted_kappa(truth, said),
        "pearson": Figure(
            pearson, (both,), _COEFFICIENT, partial(unweighted.scipy_stats, "pearsonr", truth, said)
        ),
        "spearman": Figure(
            spearman,
            (both,),
            _COEFFICIENT,
            partial(unweighted.scipy_stats, "spearmanr", truth, said),
        ),
    }


def by_band(truth: Floats, said: Floats, centres: Floats) -> Figures:
    """The mean true grade where the labeler's lies nearest to each of `centres`, by its place."""
    band = np.searchsorted((centres[1:] + centres[:-1]) / 2, said, side="right")
    judged, ends = within(truth, ~np.isnan(said)), (centres[0], centres[-1])
    return {str(at): mean(within(judged, band == at), ends) for at in range(len(centres))}


def weighted_kappa(first: Floats, second: Floats) -> Figure:
    """2 cov / (var + var + (mean - mean)^2): on whole grades, Cohen's with quadratic weights."""
    both = ~np.isnan(first + second)
    terms = np.where(both, [both, first, second, first * second, first**2 + second**2], 0.0)

    def value(weights: Floats) -> Floats:
        total, *sums = terms @ weights.T
        a, b, product, squares = ratio(sums, total)
        return ratio(2 * (product - a * b), squares - 2 * a * b)

    return Figure(value, (both,), _COEFFICIENT)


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

    def value(weights: Floats) -> Floats:
        total = weights @ (cast * pairable)
        spread = ratio(weights @ squares, total) - ratio(weights @ sums, total) ** 2
        return 1 - ratio(ratio((total - 1) * (weights @ apart), total**2), spread)

    grades = np.unique(votes[~np.isnan(votes)])
    by_grade = (votes[..., None] == grades).sum(axis=1) * pairable[:, None]
    library = partial(unweighted.krippendorff_alpha, by_grade, grades=grades)
    return {"krippendorff_alpha": Figure(value, (pairable,), _COEFFICIENT, library)}


def _mid_ranks(weights: Floats, values: Floats) -> Floats:
    """Each kind's rank as a share of the weight, with ties at their mean rank."""
    order = np.argsort(values, kind="stable")
    _, starts, places = np.unique(values[order], return_index=True, return_inverse=True)
    totals = np.add.reduceat(weights[..., order], starts, axis=-1)
    ranks = ratio(np.cumsum(totals, axis=-1) - totals / 2, totals.sum(axis=-1, keepdims=True))
    return ranks[..., places[np.argsort(order)]]


def _correlation(weights: Floats, first: Floats, second: Floats) -> Floats:
    shares = ratio(weights, weights.sum(axis=-1, keepdims=True))
    a, b = (x - (shares * x).sum(axis=-1, keepdims=True) for x in (first, second))
    weighed = shares * a
    of_a, of_b = (weighed * a).sum(axis=-1), (shares * b * b).sum(axis=-1)
    return ratio(
        (weighed * b).sum(axis=-1),
        np.sqrt(np.where(np.minimum(of_a, of_b) > 1e-12, of_a * of_b, 0)),
    )
