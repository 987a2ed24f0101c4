"""Figures of counted answers, by the libraries that the field knows. They load on first use."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np

from analysis.estimators.estimate import LEVEL, Estimate, Floats

_Counted = tuple[tuple[tuple[float, float], float], ...]


def scikit_learn(function: str, truth: Floats, said: Floats, counts: Floats, **how: str) -> float:
    """A function of `sklearn.metrics`, on categories of answer that occur `counts` times."""
    return float(_metric(function, _merged(truth, said, counts), **how))


def of_class(place: int, label: float, truth: Floats, said: Floats, counts: Floats) -> float:
    """One class's precision, recall or F1, as `place` is 0, 1 or 2."""
    table = _merged(truth, said, counts)
    labels = sorted({label for pair, _ in table for label in pair})
    scores = _metric("precision_recall_fscore_support", table, zero_division=0)
    return float(scores[place][labels.index(label)])


def _merged(truth: Floats, said: Floats, counts: Floats) -> _Counted:
    keep = ~np.isnan(truth + said) & (counts > 0)
    table: dict[tuple[float, float], float] = defaultdict(float)
    for *pair, count in np.column_stack([truth, said, counts])[keep].tolist():
        table[pair[0], pair[1]] += count
    return tuple(sorted(table.items()))


@lru_cache(maxsize=1024)
def _metric(function: str, table: _Counted, **how: object) -> Any:
    """A call takes milliseconds however small the table, and many figures share one table."""
    import sklearn.metrics

    pairs, counts = zip(*table, strict=True)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        score = getattr(sklearn.metrics, function)
        return score(*np.transpose(pairs), sample_weight=np.array(counts), **how)


def fleiss_kappa(by_class: Floats, counts: Floats) -> float:
    """From each category's votes per class. All that count have the same number of votes."""
    from statsmodels.stats import inter_rater

    return float(inter_rater.fleiss_kappa(_answers(by_class, counts * by_class.any(axis=1))))


def scipy_stats(first: Floats, second: Floats, function: str, counts: Floats) -> float:
    """A correlation of `scipy.stats`."""
    from scipy import stats

    both = (_answers(each, counts * ~np.isnan(first + second)) for each in (first, second))
    return float(getattr(stats, function)(*both).statistic)


def krippendorff_alpha(by_class: Floats, counts: Floats) -> float:
    """At the nominal level, from each category's votes per class."""
    import krippendorff

    answers = _answers(by_class, counts * by_class.any(axis=1))
    return float(krippendorff.alpha(None, answers, None, "nominal"))


def interval_alpha(votes: Floats, counts: Floats) -> float:
    """Krippendorff's alpha at the interval level, from each category's grades."""
    import krippendorff

    return float(krippendorff.alpha(_answers(votes, counts * ~np.isnan(votes).all(axis=1)).T))


def wilson(successes: float, trials: float) -> Estimate:
    """A share of independent questions, with Wilson's (1927) score interval."""
    from statsmodels.stats.proportion import proportion_confint

    if not trials:
        return Estimate()
    value, ends = successes / trials, proportion_confint(successes, trials, 1 - LEVEL, "wilson")
    return Estimate(value, min(float(ends[0]), value), max(float(ends[1]), value))


def _answers(categories: Floats, counts: Floats) -> Floats:
    return np.repeat(categories, np.rint(counts).astype(np.int64), axis=0)
