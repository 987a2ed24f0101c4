"""The alternative annotator test (Calderon, Reichart and Dror, 2025)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from analysis.estimators.estimate import Codes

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


def alt_test(votes: Codes, judge: Codes, epsilon: float) -> AltTest | None:
    """May `judge` replace an annotator? None unless three annotators have 30 items each.

    `votes` is items x annotators, from a simple random sample; negative codes are missing.
    """
    found = _test(votes, judge, epsilon)
    classes = np.unique(votes[votes >= 0])
    constants = (_test(votes, np.where(judge < 0, judge, each), epsilon) for each in classes)
    return found and replace(found, trivial=any(each and each.passes for each in constants))


def _test(votes: Codes, judge: Codes, epsilon: float) -> AltTest | None:
    from statsmodels.stats.multitest import multipletests

    shared = (judge >= 0) & ((votes >= 0).sum(axis=1) >= 2)
    annotators, items, advantage, p_values = [], [], [], []
    for annotator in range(votes.shape[1]):
        usable = shared & (votes[:, annotator] >= 0)
        count = int(usable.sum())
        if count < FEWEST_ITEMS:
            continue
        others = np.delete(votes[usable], annotator, axis=1)
        person = (others == votes[usable, annotator][:, None]).sum(axis=1)
        machine = (others == judge[usable][:, None]).sum(axis=1)
        lead = np.sign(person - machine)
        error = lead.std(ddof=1) / np.sqrt(count)
        gap = lead.mean() - epsilon
        p_values.append(float(stdtr(count - 1, gap / error) if error else gap >= 0))
        annotators.append(annotator)
        items.append(count)
        advantage.append(float((machine >= person).mean()))
    if len(annotators) < FEWEST_ANNOTATORS:
        return None
    rejected = multipletests(p_values, _FALSE_DISCOVERY_RATE, method="fdr_by")[0]
    return AltTest(annotators, items, advantage, p_values, rejected.tolist())
