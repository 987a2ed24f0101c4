"""What a row says about the figure in it: why it is missing, or what it leans on."""

from collections.abc import Iterator
from math import isnan

import numpy as np

from analysis.context import Context
from analysis.estimators import Estimate, Result
from analysis.estimators.estimate import Mask
from analysis.groups import Group
from analysis.phrases import FEW_LABELS, THIN, UNSTATED, count
from study.cells import Cell
from study.consensus import INCORRECT, NONE, NOT_ASKED

_UNDEFINED = {
    "precision": "undefined: no answer is flagged",
    "recall": "undefined: no answer is a hallucination",
    "f1": "undefined: no answer is flagged and none is a hallucination",
    "kappa": "undefined: labeler and consensus give one and the same class throughout",
}


def reported(context: Context, result: Result, metric: str) -> tuple[Estimate, list[str]]:
    """A result's estimate as the report may show it, with its notes."""
    if context.basis.kind == "unstated":
        return Estimate(), [UNSTATED]
    estimate, tally = result.estimates[metric], result.tally
    if not len(tally.size):
        return estimate, ["undefined: no answer has a verdict"]
    notes = list(tally_notes(result))
    if isnan(estimate.value) and not tally.withheld:
        notes.insert(0, _UNDEFINED.get(metric, "undefined: every label is a refusal"))
    labels = _labels_behind(result, metric)
    if labels < FEW_LABELS and tally.margin:
        notes.append(THIN)
    return estimate, notes


def tally_notes(result: Result) -> Iterator[str]:
    tally = result.tally
    unlabelled = np.isnan(tally.shares[:, 0])
    if unlabelled.any():
        yield f"withheld while {_cells(result, unlabelled)} has no label; the interval stands"
    elif tally.empty.any():
        yield f"{_cells(result, tally.empty)} has no label and takes its ROUGE side's rate"
    if tally.borrowed.any():
        yield "part of a cell has no label and takes that cell's rate"
    if tally.open.any():
        yield (
            f"complete-case figure, with the interval widened for "
            f"{count(tally.open.sum(), 'open answer')} (ties or skips)"
        )


def labeler_notes(
    context: Context, labeler: str, group: Group, result: Result, *, holdout: bool = False
) -> Iterator[str]:
    failed, unasked = unjudged(context, labeler, group)
    if result.sample_only:
        yield f"{labeler} was asked only about the sample, so its flags are estimated too"
    elif unasked:
        yield f"leaves out {count(unasked, 'answer')} that {labeler} was not asked about"
    if failed and not result.sample_only:
        yield f"{labeler} gave no verdict on {count(failed, 'answer')}"
    if holdout and labeler in context.data.made_after_unsealing:
        yield f"{labeler} was made after the holdout was unsealed, and may be tuned to it"
    elif holdout:
        yield "on the holdout alone"
    elif context.data.labelers[labeler].labels_before:
        yield f"{labeler} was made after labels arrived, and may be tuned to them"


def unjudged(context: Context, labeler: str, group: Group) -> tuple[int, int]:
    """How many of a group's answers a labeler failed on, and how many it was not asked about."""
    flags = context.flags[labeler][context.basis.population & group.members]
    return int((flags == NONE).sum()), int((flags == NOT_ASKED).sum())


def _labels_behind(result: Result, metric: str) -> float:
    tally = result.tally
    if metric == "precision" and not result.sample_only:
        return float(tally.labelled[tally.part % 2 == 1].sum())
    if metric == "recall" and not result.sample_only:
        return round(float(tally.seen[:, INCORRECT] @ tally.labelled))
    return float(tally.labelled.sum())


def _cells(result: Result, which: Mask) -> str:
    titles = [f"'{Cell(code).title}'" for code in np.unique(result.tally.cell[which])]
    return f"the cell {titles[0]}" if len(titles) == 1 else f"each of the cells {', '.join(titles)}"
