"""The alternative annotator test (Calderon, Reichart and Dror, 2025)."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from analysis.estimators.estimate import Floats

FEWEST_ANNOTATORS = 3
FEWEST_ITEMS = 30
_FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True)
class AltTest:
    """Each field has one entry per annotator who was tested."""

    annotators: list[int]
    items: list[int]
    advantage: list[float]
    """The share of items on which the judge matches the others at least as well."""
    p_values: list[float]
    rejected: list[bool]
    trivial: bool = False
    """Whether a judge that always says the same passes too, as it may where one class is rare."""

    @property
    def winning_rate(self) -> float:
        return float(np.mean(self.rejected))

    @property
    def passes(self) -> bool | None:
        """None where passing shows nothing."""
        if self.winning_rate < 0.5:
            return False
        return None if self.trivial else True


def alt_test(votes: Floats, judge: Floats, epsilon: float, numeric: bool = False) -> AltTest | None:
    """May `judge` replace an annotator? None unless three annotators have 30 items each.

    `votes` is items x annotators, from a simple random sample; NaN is no vote. A vote is
    as good as the number of other votes that it matches, or if `numeric`, as it is close to them.
    """
    found = _test(votes, judge, epsilon, numeric)
    values = np.unique(votes[~np.isnan(votes)].round())
    constants = (_test(votes, 0 * judge + each, epsilon, numeric) for each in values)
    return found and replace(found, trivial=any(each and each.passes for each in constants))


def _test(votes: Floats, judge: Floats, epsilon: float, numeric: bool) -> AltTest | None:
    def fit(vote: Floats, others: Floats) -> Floats:
        gaps = others - vote[:, None]
        fits = -np.nansum(gaps**2, axis=1).round(9) if numeric else (gaps == 0).sum(axis=1)
        return np.asarray(fits)

    shared = ~np.isnan(judge) & ((~np.isnan(votes)).sum(axis=1) >= 2)
    annotators, items, advantage, p_values = [], [], [], []
    for annotator in range(votes.shape[1]):
        usable = shared & ~np.isnan(votes[:, annotator])
        count = int(usable.sum())
        if count < FEWEST_ITEMS:
            continue
        others = np.delete(votes[usable], annotator, axis=1)
        person, machine = fit(votes[usable, annotator], others), fit(judge[usable], others)
        lead = np.sign(person - machine)
        error = lead.std(ddof=1) / np.sqrt(count)
        gap = lead.mean() - epsilon
        p_values.append(float(scipy.special.stdtr(count - 1, gap / error) if error else gap >= 0))
        annotators.append(annotator)
        items.append(count)
        advantage.append(float((machine >= person).mean()))
    if len(annotators) < FEWEST_ANNOTATORS:
        return None
    from statsmodels.stats.multitest import multipletests  # It takes a second to load.

    rejected = multipletests(p_values, _FALSE_DISCOVERY_RATE, method="fdr_by")[0]
    return AltTest(annotators, items, advantage, p_values, rejected.tolist())
