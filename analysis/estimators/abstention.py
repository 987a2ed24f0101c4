"""Scores that tell a wrong answer from "I don't know" (Kalai et al., 2025)."""

from math import isfinite
from typing import NamedTuple, TypeVar

import numpy as np

from analysis.estimators.estimate import Floats, ratio

Rate = TypeVar("Rate", float, Floats)


class Reward(NamedTuple):
    """The points for a correct answer, an abstention and a wrong answer."""

    correct: float = 1.0
    abstained: float = 0.0
    wrong: float = 0.0

    @classmethod
    def at_target(cls, target: float) -> "Reward":
        """The rule under which answering pays only for a model that is more than `target` sure.

        >>> Reward.at_target(0.75)
        Reward(correct=1.0, abstained=0.0, wrong=-3.0)
        """
        return cls(wrong=-target / (1 - target))

    @classmethod
    def parse(cls, text: str) -> "Reward":
        """Read `CORRECT,ABSTAINED,WRONG`, or raise ValueError."""
        points = [float(part) for part in text.split(",")]
        if len(points) != 3 or not all(map(isfinite, points)) or len(set(points)) == 1:
            raise ValueError(f"a reward rule is three numbers, not all equal, got {text!r}")
        return cls(*points)

    def __str__(self) -> str:
        return ",".join(f"{points + 0.0:.12g}" for points in self)

    def score(self, accuracy: Rate, error_rate: Rate) -> Rate:
        """The mean points per question; the answers that are neither right nor wrong abstain.

        >>> round(Reward(wrong=-1).score(0.22, 0.26), 2)
        -0.04
        """
        abstention_rate = 1 - accuracy - error_rate
        return self.correct * accuracy + self.abstained * abstention_rate + self.wrong * error_rate


def rates(totals: Floats) -> dict[str, Floats]:
    """The abstention metrics of totals or shares, given as .. x (right, wrong, abstained)."""
    correct, wrong, abstained = np.moveaxis(totals, -1, 0)
    total = correct + wrong + abstained
    return {
        "accuracy": ratio(correct, total),
        "error_rate": ratio(wrong, total),
        "abstention_rate": ratio(abstained, total),
        "accuracy_attempted": ratio(correct, correct + wrong),
        # SimpleQA's harmonic mean of the two accuracies, in a form that holds where both are 0.
        "f_score": ratio(2 * correct, total + correct + wrong),
    }
