"""Figures of counted answers, by the libraries that the field knows. They load on first use."""

from math import nan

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


def krippendorff_alpha(by_class: Floats, counts: Floats) -> float:
    import krippendorff

    table = _answers(by_class, counts)
    return float(krippendorff.alpha(value_counts=table, level_of_measurement="nominal"))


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
