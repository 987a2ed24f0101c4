"""Figures of counted answers, by the libraries that the field knows. They load on first use."""

from math import nan
from typing import Literal

import numpy as np

from analysis.estimators.estimate import LEVEL, Estimate, Floats


def scikit_learn(
    function: str, truth: Floats, said: Floats, counts: Floats, **how: object
) -> float:
    """A function of `sklearn.metrics`, on kinds of answer that occur `counts` times."""
    from sklearn import metrics

    keep = ~np.isnan(truth + said) & (counts > 0)
    score = getattr(metrics, function)
    return float(score(truth[keep], said[keep], sample_weight=counts[keep], **how))


def fleiss_kappa(by_class: Floats, counts: Floats) -> float:
    """From each kind's votes per class. All kinds that count have the same number of votes."""
    from statsmodels.stats import inter_rater

    return float(inter_rater.fleiss_kappa(_answers(by_class, counts)))


def scipy_stats(function: str, first: Floats, second: Floats, counts: Floats) -> float:
    """A correlation of `scipy.stats`."""
    from scipy import stats

    times = np.rint(counts * ~np.isnan(first + second)).astype(np.int64)
    return float(getattr(stats, function)(*np.repeat([first, second], times, axis=1)).statistic)


def krippendorff_alpha(by_class: Floats, counts: Floats, grades: Floats | None = None) -> float:
    """At the interval level if the classes are `grades`, and else at the nominal one."""
    import krippendorff

    table = _answers(by_class, counts)
    level: Literal["nominal", "interval"] = "nominal" if grades is None else "interval"
    return float(krippendorff.alpha(None, table, grades, level))


def wilson(successes: float, trials: float) -> Estimate:
    """A share of independent questions, with Wilson's (1927) score interval."""
    from statsmodels.stats.proportion import proportion_confint

    if not trials:
        return Estimate(nan)
    value, ends = successes / trials, proportion_confint(successes, trials, 1 - LEVEL, "wilson")
    return Estimate(value, min(float(ends[0]), value), max(float(ends[1]), value))


def _answers(by_class: Floats, counts: Floats) -> Floats:
    times = np.rint(counts * by_class.any(axis=1)).astype(np.int64)
    return np.repeat(by_class, times, axis=0)
