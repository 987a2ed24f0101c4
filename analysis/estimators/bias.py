"""A labeler's leaning beyond the people's. Values are higher where an answer is favoured.

A labeler that errs at random drifts toward the middle, which can pass for a leaning. So
`beyond_noise` gives what is left after a linear regression of its verdicts on the labels.
"""

from dataclasses import replace

import numpy as np

from analysis.estimators.estimate import Floats, Mask, ratio
from analysis.estimators.figures import Figure, Figures, mean, within


def in_pairs(truth: Floats, said: Floats) -> Figures:
    """From the shares of a win that the labels and the verdicts give one kind of side."""
    both = ~np.isnan(truth + said)
    x, y = truth - 0.5, said - 0.5

    def intercept(sums: Floats) -> Floats:
        of_x, of_y, squares, product = ratio(sums[1:], sums[0])
        return np.asarray(of_y - _slope(product - of_x * of_y, squares - of_x**2) * of_x)

    terms = np.where(both, [both, x, y, x * x, x * y], 0.0)
    own, people = (mean(within(each, both)) for each in (said, truth))
    return _figures(own, people, Figure(terms, intercept, (both,), (-1.0, 1.0)))


def between_groups(truth: Floats, said: Floats, side: Floats, span: float) -> Figures:
    """How much more the answers whose `side` is 1 are favoured than those whose `side` is 0."""
    groups = [~np.isnan(truth + said) & (side == each) for each in (1, 0)]
    own, people = (
        mean(within(each, groups[0]), (0, span)) - mean(within(each, groups[1]), (0, span))
        for each in (said, truth)
    )

    def adjusted(sums: Floats) -> Floats:
        count, x, y, squares, product = sums.reshape(2, 5, *sums.shape[1:]).swapaxes(0, 1)
        of_x, of_y = ratio([x, y], count)
        slope = _slope((product - x * of_y).sum(axis=0), (squares - x * of_x).sum(axis=0))
        return np.asarray(of_y[0] - of_y[1] - slope * (of_x[0] - of_x[1]))

    terms = np.vstack([np.where(x, [x, truth, said, truth**2, truth * said], 0.0) for x in groups])
    rest = Figure(terms, adjusted, tuple(groups), (-2 * span, 2 * span))
    return _figures(own, people, rest, side == 1)


def _figures(own: Figure, people: Figure, rest: Figure, side: Mask | None = None) -> Figures:
    found = {"bias": own - people, "own": own, "people": people, "beyond_noise": rest}
    return {name: replace(figure, side=side) for name, figure in found.items()}


def _slope(covariance: Floats, variance: Floats) -> Floats:
    """Where the labels do not vary, noise cannot be told from a leaning, and none is assumed."""
    return np.asarray(np.nan_to_num(ratio(covariance, variance), nan=1.0))
