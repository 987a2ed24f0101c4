"""Population estimates: a family's figures of a tally, each with its interval."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

from analysis.estimators.completion import Completion
from analysis.estimators.doubt import Replicates
from analysis.estimators.estimate import TAILS, Estimate, Mask, ratio
from analysis.estimators.evidence import Column, Evidence
from analysis.estimators.figures import Family, Figure
from analysis.estimators.reweighting import Rescaling, Reweighting
from analysis.estimators.tally import tally

_MOSTLY = 0.5


class Result:
    """Estimates by metric, and what they rest on."""

    def __init__(self, replicates: Replicates, family: Family) -> None:
        self.replicates, self.tally = replicates, replicates.tally
        self.figures = family(*self.tally.values)

    def __getitem__(self, metric: str) -> Estimate:
        """The value is withheld while it would be a guess, and the interval stands."""
        return replace(self.replicates.estimate(self.figures[metric]), value=self.point(metric))

    def point(self, metric: str) -> float:
        """The estimate's value alone, which takes no replicates."""
        if self.tally.withheld or self.is_borrowed(metric):
            return nan
        return self.value(self.figures[metric])

    def value(self, figure: Figure) -> float:
        """Any further figure of the same categories, without an interval."""
        return figure.value(self.replicates.totals)

    def unweighted(self, metric: str) -> float:
        """The plain figure of the labelled answers."""
        return self.figures[metric].counted(self.tally.counts)

    def labels_behind(self, metric: str) -> int:
        return round(min(float(self.tally.counts @ base) for base in self.figures[metric].bases))

    def holds_answers(self, metric: str) -> bool:
        """Whether any answer lies in a part that the figure divides by."""
        bases = (x.reshape(self.tally.combinations, -1) for x in self.figures[metric].bases)
        return bool(len(self.tally.known)) and all(x[self.tally.known].any() for x in bases)

    def is_borrowed(self, metric: str) -> bool:
        """Whether most of what the figure divides by lies where there is no label."""
        if not self.tally.borrowed.any():
            return False
        borrowed, totals = self.tally.totals(self.tally.borrowed), self.replicates.totals
        bases = self.figures[metric].bases
        return any(ratio(borrowed @ base, totals @ base) > _MOSTLY for base in bases)


def infer(
    evidence: Evidence,
    family: Family,
    columns: Sequence[Column],
    among: Mask | None = None,
    *,
    seed: int = 0,
    replicates: int | None = None,
) -> Result:
    """A family's figures of some columns, for the population or the answers `among` it.

    The cells are split only by the columns given, so no labeler moves another's figure.
    Intervals hold for new questions if `evidence` has `questions`, and else for these answers.
    """
    of_these = Completion if evidence.answers is None else Rescaling
    method = of_these if evidence.questions is None else Reweighting
    # A rarer bound gets more replicates, so that as many lie beyond it.
    replicates = round((replicates or method.USUAL) * TAILS[0] / evidence.tail)
    return Result(method(tally(evidence, columns, among), seed, replicates, evidence.tail), family)
