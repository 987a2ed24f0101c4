"""What a row says about the figure in it: why it is missing, or what it leans on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan, nan

import numpy as np

from analysis.estimators import Estimate, Floats, Result, mean
from analysis.estimators.agreement import all_raters
from analysis.evidence import Context, Group
from analysis.tables import phrases
from study import count
from study.consensus import NONE, NOT_ASKED

RARE_CLASS = "one class is nearly absent"
_ONE_LABEL = "everyone gave one and the same label"
_COEFFICIENTS = ("kappa", "cohen_kappa", "mean_cohen_kappa", "fleiss_kappa", "krippendorff_alpha")
_UNDEFINED = dict.fromkeys((*_COEFFICIENTS, "labeler_kappa", "annotator_kappa"), _ONE_LABEL) | {
    "precision": "the labeler never says so",
    "recall": "the consensus never says so",
    "f1": "neither the labeler nor the consensus ever says so",
    "kappa": "labeler and consensus give one and the same class throughout",
    "specificity": "every labelled answer is a failure",
    **dict.fromkeys(("weighted_kappa", "pearson", "spearman"), "the grades do not vary"),
    "false_positive_rate": "every labelled answer is a failure",
    "false_negative_rate": "no labelled answer is a failure",
}
_NEVER_SEEN = {"precision": "no false flag was seen", "recall": "no miss was seen"}
MOST_UNJUDGED = 0.05
"""The answers on which a labeler fails are often the hard ones, and its figures leave them out."""
_RARE, _FAR_APART = 0.1, 0.2


def figure_notes(
    context: Context, result: Result, metric: str, *, nominal: bool = True, labels: bool = True
) -> tuple[Estimate, list[str]]:
    """A result's estimate as the report may show it, and the notes that go with it.

    Without `labels`, it counts a labeler's verdicts.
    """
    tally, figure = result.tally, result.figures[metric]
    if context.gold.selection == "unstated" and not tally.complete:
        return Estimate(), [phrases.UNSTATED]
    if not len(tally.size):
        return Estimate(), ["undefined: no answer has a verdict"]
    estimate, notes = result[metric], []
    if isnan(result.value(figure)) and not tally.withheld:
        excluded = context.options.refusals == "exclude"
        why = "every label is a refusal" if excluded else "no answer to compute it on"
        notes.append(f"undefined: {_UNDEFINED.get(metric, why)}")
    elif result.is_borrowed(metric) and not tally.withheld:
        notes.append("withheld, as most of it would be borrowed from other answers' labels")
    partly = bool(tally.borrowed[~tally.empty].any())
    notes += phrases.stand_in_notes(tally.empty_cells, withheld=tally.withheld, partly=partly)
    # One failing unit settles an answer, so the open ones are mostly those that pass. Past the
    # root of the number looked at, leaving them out could move a share more than chance does.
    opened = len(tally.open_part)
    if context.data.units and opened**2 > opened + tally.labelled.sum():
        estimate = replace(estimate, value=nan)
        notes.append(phrases.MANY_OPEN)
    elif opened:
        notes.append(phrases.open_answers(opened, context.level))
    new = context.options.describe == "questions" and tally.clusters
    if result.labels_behind(metric) < phrases.FEW_LABELS and (new or not tally.complete):
        notes.append(phrases.THIN if labels else phrases.FEW_ANSWERS)
    if tally.clusters and tally.clusters.few_questions:
        notes.append(phrases.FEW_QUESTIONS)
    if metric in _NEVER_SEEN and figure.limits == (0, 1) and estimate.low < estimate.value == 1:
        notes.append(f"{_NEVER_SEEN[metric]}, so go by the low bound")
    beyond_chance = nominal and metric in _COEFFICIENTS and figure.limits == (-1, 1)
    if beyond_chance and not isnan(estimate.value):
        notes += _rare_class(result, estimate.value)
    return estimate, notes


def _rare_class(result: Result, coefficient: float) -> list[str]:
    """Chance-corrected agreement says little where nearly all votes fall in one class."""
    votes: Floats = np.column_stack(result.tally.values)
    cast = np.sum(~np.isnan(votes), axis=1)
    cast = np.where(cast > 1, cast, np.nan)
    classes = max(int(np.nanmax(votes)) + 1, 2)
    rest = 1 - max(result.value(mean((votes == k).sum(axis=1) / cast)) for k in range(classes))
    if rest >= _RARE:
        return []
    ac1 = result.value(all_raters(votes, classes)["gwet_ac1"])
    if ac1 - coefficient < _FAR_APART:
        return []
    return [
        f"{RARE_CLASS} ({rest:.1%} of the votes), which keeps this coefficient low "
        f"though they mostly agree: Gwet's AC1 is {ac1:.3f}"
    ]


def unjudged_notes(context: Context, labeler: str, group: Group) -> Iterator[str]:
    failed, unasked = unjudged(context, labeler, group)
    if labeler in context.encoded.sampled:
        yield f"{labeler} was asked only about the sample, so its verdicts are estimated too"
        if missed := unjudged_in_sample(context, labeler, group):
            yield (
                f"{labeler} has no verdict on {count(missed, f'sampled {context.level}')}, so this "
                "describes only answers like those that it judged"
            )
        return
    if unasked:
        yield f"leaves out {count(unasked, context.level)} that {labeler} was not asked about"
    if failed:
        yield f"{labeler} gave no verdict on {count(failed, context.level)}"


def labeler_notes(context: Context, labelers: Sequence[str], group: Group) -> Iterator[str]:
    """Which answers and labels a figure of these labelers leaves out."""
    for labeler in labelers:
        yield from unjudged_notes(context, labeler, group)
    late = [name for name in labelers if name in context.leakage.late]
    yield from phrases.unseen_only(late)
    for labeler in (name for name in labelers if name not in (*late, *context.options.untuned)):
        if np.isin(context.data.seen.get(labeler, ()), context.gold.evidence.rows).any():
            yield f"{labeler} came after the labels, so its threshold may be tuned to them"


def unjudged(context: Context, labeler: str, group: Group) -> tuple[int, int]:
    """How many of a group's answers a labeler failed on, and how many it was not asked about."""
    flags = context.data.verdicts[labeler][context.gold.population & group.members]
    return int((flags == NONE).sum()), int((flags == NOT_ASKED).sum())


def skips_too_many(context: Context, labeler: str, group: Group) -> tuple[int, int] | None:
    """Its failures and the answers that it was asked about, if over `MOST_UNJUDGED` failed."""
    asked = context.gold.population & group.members & context.encoded.sampled.get(labeler, True)
    codes = context.data.verdicts[labeler][asked]
    failed, total = int((codes == NONE).sum()), int((codes != NOT_ASKED).sum())
    return (failed, total) if failed > MOST_UNJUDGED * total else None


def unjudged_in_sample(context: Context, labeler: str, group: Group) -> int:
    """How many of the answers that a sample-only labeler's figures rest on lack its verdict."""
    counted = context.encoded.sampled.get(labeler, False) & group.members
    return int((context.data.verdicts[labeler][counted] < 0).sum())
