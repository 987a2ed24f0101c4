"""The headline tables: the hallucination rate, and each labeler against the consensus."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from analysis.context import Context
from analysis.estimators import Column, Evidence
from analysis.estimators import validity as families
from analysis.estimators.figures import contrasted, paired
from analysis.groups import Group
from analysis.tables import needs
from analysis.tables.caveats import unjudged
from analysis.tables.inference import Inference
from analysis.tables.needs import Unavailable
from analysis.tables.rows import VERSIONS, Row
from analysis.tables.table import declare
from study.consensus import REFUSAL_POLICIES

VALIDITY_COLUMNS = (*VERSIONS, "judged", "failed", "labels")
_MOST_SYSTEMS_IN_PAIRS = 8


@declare("Hallucination rate", columns=(*VERSIONS, "answers", "labels"), needs=[needs.LABELS])
def population(context: Context) -> Iterator[Row]:
    for group in context.groups:
        yield from rate_rows(context, group)


@declare(
    "Labelers against the consensus",
    keys=["labeler"],
    columns=VALIDITY_COLUMNS,
    needs=[needs.LABELS],
    brief=lambda table: replace(table, columns=VERSIONS),
)
def validity(context: Context) -> Iterator[Row]:
    for group in context.groups:
        for labeler in context.flags:
            yield from validity_rows(context, labeler, group)


@declare(
    "Paired differences between labelers",
    keys=("baseline", "labeler"),
    columns=VERSIONS,
    needs=[needs.LABELS, needs.SECOND_LABELER],
)
def comparison(context: Context) -> Iterator[Row]:
    if not context.rivals:
        raise Unavailable(needs.SECOND_LABELER.message)
    for group in context.groups:
        for labeler, baseline in context.rivals:
            if baseline == context.baseline or group is context.whole:
                yield from comparison_rows(context, labeler, baseline, group)


@declare(
    "Weighted confusion matrices",
    keys=["labeler"],
    columns=("unweighted", "labels"),
    needs=[needs.LABELS],
)
def confusion(context: Context) -> Iterator[Row]:
    """Each labeler's weighted confusion matrix, as shares, with the labels behind each entry."""
    for labeler in context.flags:
        found = Inference(context, families.confusion, context.whole, [labeler])
        for each in found.rows(["unweighted"], labeler=labeler):
            labels = (each["unweighted"] or 0) * found.result.labels_behind(each["metric"])
            yield each | {"labels": round(labels)}


@declare(
    "The answers that a labeler gave no verdict on",
    keys=["labeler"],
    columns=("answers", "labels"),
    needs=[needs.WEIGHTED_LABELS],
)
def unjudged_answers(context: Context) -> Iterator[Row]:
    """A labeler's figures leave these out, and they may be the hard ones."""
    rests = {
        name: (column.codes < 0) & context.whole.members
        for name, column in context.columns.items()
        if not column.revealed and any(unjudged(context, name, context.whole))
    }
    if not rests:
        raise Unavailable("every labeler has a verdict on every answer that it was meant for")
    for labeler, rest in rests.items():
        found = Inference(context, families.rate, replace(context.whole, members=rest))
        yield from found.rows(("answers", "labels"), labeler=labeler)


@declare(
    "Figures under each refusal policy",
    keys=("refusals", "labeler"),
    columns=(*VALIDITY_COLUMNS, "answers"),
    needs=[needs.LABELS],
)
def refusal_policies(context: Context) -> Iterator[Row]:
    for refusals in REFUSAL_POLICIES:
        under = context.under(refusals)
        rows = [each | {"labeler": None} for each in rate_rows(under, context.whole)]
        for labeler in context.flags:
            rows += validity_rows(under, labeler, context.whole)
        yield from (each | {"refusals": refusals} for each in rows)


@declare(
    "Differences between systems",
    keys=("baseline", "group", "labeler"),
    needs=[needs.WEIGHTED_LABELS],
)
def system_comparison(context: Context) -> Iterator[Row]:
    """One system minus another: in its hallucination rate, and in how well it is labelled."""
    systems = [group for group in context.subgroups if "system" in group.keys]
    pairs = list(combinations(systems, 2))
    if len(systems) > _MOST_SYSTEMS_IN_PAIRS:
        pairs = pairs[: len(systems) - 1]
    whole, inside = context.whole, context.whole.members
    if "system" in whole.keys:
        pairs = [(other, whole) for other in systems if other is not whole]
        inside = np.ones_like(inside)
    if not pairs:
        raise Unavailable("needs two systems or more")
    for baseline, group in pairs:
        both = replace(group, members=(group.members | baseline.members) & inside)
        side = [Column.of_flags(group.members)]
        found = Inference(context, contrasted(families.rate), both, more=side)
        yield from found.rows(labeler=None, baseline=baseline.name)
        for labeler in context.flags:
            found = Inference(context, contrasted(families.validity), both, [labeler], side)
            yield from found.rows(labeler=labeler, baseline=baseline.name)


def rate_rows(context: Context, group: Group) -> Iterator[Row]:
    beside = (*VERSIONS, "answers", "labels", "unbiased")
    return Inference(context, families.rate, group).rows(beside)


def validity_rows(
    context: Context, labeler: str, group: Group, holdout: Evidence | None = None
) -> Iterator[Row]:
    failed, unasked = unjudged(context, labeler, group)
    judged = (context.basis.population & group.members).sum() - failed - unasked
    found = Inference(
        context, families.validity, group, [labeler], (), holdout, sealed=bool(holdout)
    )
    beside = (*VERSIONS, "labels", "unbiased")
    return found.rows(beside, labeler=labeler, judged=judged, failed=failed)


def comparison_rows(
    context: Context, labeler: str, baseline: str, group: Group, holdout: Evidence | None = None
) -> Iterator[Row]:
    family, names = paired(families.validity), (labeler, baseline)
    found = Inference(context, family, group, names, (), holdout, sealed=bool(holdout))
    return found.rows(VERSIONS, labeler=labeler, baseline=baseline)
