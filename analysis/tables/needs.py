"""What a table may need of a study, each with what to say while it is lacking."""

from collections.abc import Callable
from dataclasses import dataclass

from analysis.context import Context
from analysis.phrases import UNSTATED
from study.records import ROUGE

ADD_ROUGE = "`labelaudit label STUDY --with rouge`"
ADD_JUDGE = "`labelaudit label STUDY --with local`"


class Unavailable(Exception):
    """A table has no rows at this stage of the study; the message says what is missing."""


@dataclass(frozen=True)
class Need:
    met: Callable[[Context], object]
    message: str
    given: "Need | None" = None
    """A need that comes first."""

    def check(self, context: Context) -> None:
        if self.given:
            self.given.check(context)
        if not self.met(context):
            raise Unavailable(self.message)


LABELS = Need(lambda context: context.basis.kind != "none", "no labels yet")
WEIGHTED_LABELS = Need(lambda context: context.basis.kind != "unstated", UNSTATED, LABELS)
"""Labels that speak for a population."""
ANNOTATORS = Need(
    lambda context: len(context.basis.raters) > 1,
    "agreement needs labels from two annotators or more",
    LABELS,
)
SAMPLE = Need(
    lambda context: context.data.design, "no sample yet: `labelaudit sample STUDY --n 200`"
)
VERDICTS = Need(lambda context: context.flags, f"no verdicts yet: {ADD_ROUGE}")
GRADING = Need(lambda context: context.flags or LABELS.met(context), VERDICTS.message)
"""Verdicts or labels."""
WITH_ROUGE = Need(lambda context: ROUGE in context.flags, f"needs the labeler rouge: {ADD_ROUGE}")
BASELINE = Need(lambda context: context.baseline, f"needs a baseline: {ADD_ROUGE}")
JUDGE = Need(lambda context: context.judge, f"needs a judge: {ADD_JUDGE}")
JUDGE_OR_LABELS = Need(
    lambda context: context.judges or LABELS.met(context), f"needs labels, or a judge: {ADD_JUDGE}"
)
SECOND_LABELER = Need(
    lambda context: len(context.flags) > 1, f"needs a second labeler: {ADD_JUDGE}"
)
SCORES = Need(
    lambda context: context.data.detectors,
    "no scores yet: `labelaudit score STUDY`, or `import` with --scores",
)
GRADED_SCORES = Need(GRADING.met, GRADING.message, SCORES)
"""Detectors' scores, and something to hold them against."""


def detectors(least: int) -> Need:
    message = f"needs {least} detectors or more"
    return Need(lambda context: len(context.data.detectors) >= least, message, GRADED_SCORES)
