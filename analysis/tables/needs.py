"""What a table may need of a study, each with what to say while it is lacking."""

from collections.abc import Callable
from dataclasses import dataclass

from analysis.evidence import ALL, Context
from analysis.tables.phrases import UNSTATED
from study import ROUGE

ADD_LABELER = "`labelaudit label STUDY --with LABELER`, or `import` with --verdicts"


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

    def holds(self, context: Context) -> bool:
        return (not self.given or self.given.holds(context)) and bool(self.met(context))


ABSTAINS = Need(
    lambda context: context.data.task.abstains,
    "needs a task with a class for abstaining, such as qa",
)
FLAGS = Need(
    lambda context: context.scale.failure,
    "needs a task that says what a failure is (`import --flag` or `--flag-below`)",
)
CLASSES = Need(lambda context: not context.scale.numeric, "only for classes and pairs")
GRADES = Need(lambda context: context.scale.numeric, "only for grades on a scale")
FEW_CLASSES = Need(lambda context: len(context.scale.options) <= 12, "needs 12 classes or fewer")
PAIRS = Need(lambda context: context.scale.paired, "only for pairs")
CONTESTANTS = Need(
    lambda context: context.data.contestants[0],
    "needs the columns `system_a` and `system_b` in the first import",
    PAIRS,
)
SUMMED_UP = Need(
    lambda context: context.scale.failure or context.scale.average,
    "the task flags no class, so see the table `classes`",
)
LABELS = Need(lambda context: context.gold.selection != "none", "no labels yet")
WEIGHTED_LABELS = Need(lambda context: context.gold.selection != "unstated", UNSTATED, LABELS)
"""Labels that speak for a population."""
ANNOTATORS = Need(
    lambda context: len(context.gold.raters) > 1,
    "agreement needs labels from two annotators or more",
    LABELS,
)
SAMPLE = Need(
    lambda context: context.data.design, "no sample yet: `labelaudit sample STUDY --n 200`"
)
RULE = Need(
    lambda context: context.gold.design.until, "needs a stopping rule: `sample --until TEST`"
)
WHOLE_STUDY = Need(
    lambda context: context.options.group == ALL, "only for the whole study: leave out --group"
)
WAVES = Need(
    lambda context: context.gold.design.later,
    "needs a second wave: `labelaudit sample STUDY --extend N --wave NAME`",
)
VERDICTS = Need(lambda context: context.encoded.flags, f"no verdicts yet: {ADD_LABELER}")
GRADING = Need(
    lambda context: context.encoded.flags or LABELS.met(context), VERDICTS.message, ABSTAINS
)
"""Verdicts or labels, with refusals as a class."""
WITH_ROUGE = Need(
    lambda context: ROUGE in context.encoded.flags,
    "needs the labeler rouge: `labelaudit label STUDY --with rouge`",
    FLAGS,
)
BASELINE = Need(lambda context: context.roles.baseline, f"needs a baseline: {ADD_LABELER}")
JUDGE = Need(lambda context: context.roles.judge, f"needs a judge: {ADD_LABELER}")
JUDGE_OR_LABELS = Need(
    lambda context: context.roles.judges or LABELS.met(context),
    "needs labels, or a judge: `labelaudit label STUDY --with local`",
    ABSTAINS,
)
SECOND_LABELER = Need(
    lambda context: len(context.encoded.flags) > 1, f"needs a second labeler: {ADD_LABELER}"
)
RIVALS = Need(lambda context: context.roles.rivals, SECOND_LABELER.message)
SCORES = Need(
    # Every import adds the answers' lengths, which alone are no reason to speak of detectors.
    lambda context: context.data.detectors.keys() - {"len_words"},
    "no scores yet: `labelaudit score STUDY`, or `import` with --scores",
    FLAGS,
)
GRADED_SCORES = Need(GRADING.met, GRADING.message, SCORES)
"""Detectors' scores, and something to hold them against."""


def detectors(least: int) -> Need:
    message = f"needs {least} detectors or more"
    return Need(lambda context: len(context.data.detectors) >= least, message, GRADED_SCORES)
