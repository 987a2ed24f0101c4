"""Other views of the same labels: class shares, cross-checks and the holdout."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from analysis.estimators import Figures, Floats, mean, within
from analysis.evidence import Context
from analysis.tables import Inference, Row, Unavailable, declare, metric_sets, needs, row, validity
from analysis.tables.phrases import may_be_tuned


@declare("Shares of the classes", needs=[needs.WEIGHTED_LABELS])
def classes(context: Context) -> Iterator[Row]:
    """Each class's share. On a scale, the consensus is taken at its nearest grade."""
    family = metric_sets.class_shares(context)
    for group in context.groups:
        yield from Inference(context, family, group, encoding=context.encoded.rounded).rows()


@declare(
    "Cross-check on the uniform arm alone",
    keys=["labeler"],
    columns=["labels"],
    needs=[needs.WEIGHTED_LABELS],
)
def uniform_arm(context: Context) -> Iterator[Row]:
    """The figures from the uniform arm alone, which needs no weights and so checks them."""
    gold, group, rows = context.gold, context.whole, context.gold.evidence.rows
    arm = gold.pooled(gold.uniform(rows))
    if gold.selection != "sample" or not group.members[arm.rows].any():
        raise Unavailable("needs labels on a uniform arm")
    for labeler, metric_set in metric_sets.of_all(context):
        said = {labeler: metric_set.encoding.columns[labeler].as_outcome()} if labeler else {}
        arm = gold.pooled(gold.uniform(said[labeler].reached(rows) if labeler else rows))
        found = Inference.of(context, metric_set.reading(said), group, list(said))
        found = replace(found, evidence=replace(arm, voters=gold.evidence.voters))
        yield from found.rows(["labels"], labeler=labeler)


@declare(
    "Who is right where the baseline and the judge differ",
    keys=("cell", "labeler"),
    columns=["labels"],
    needs=[needs.FLAGS, needs.WEIGHTED_LABELS, needs.JUDGE, needs.BASELINE],
)
def disagreements(context: Context) -> Iterator[Row]:
    judge, baseline = str(context.roles.judge), str(context.roles.baseline)
    for flag, cell in enumerate((f"{baseline}-only", "judge-only")):
        found = Inference(context, partial(_who_is_right, flag), context.whole, (judge, baseline))
        for labeler, side in ((baseline, "baseline"), (judge, "judge")):
            (estimate, notes), result = found.reported(side), found.result
            if not result.holds_answers(side):
                notes = ["undefined: the cell is empty"]
            keys: Row = {"cell": cell, "labeler": labeler, "labels": result.labels_behind(side)}
            yield row("accuracy", estimate, context.whole, notes, **keys)


def _who_is_right(flag: int, truth: Floats, judge: Floats, baseline: Floats) -> Figures:
    right = within(1 - abs(truth - judge), (judge == flag) & (baseline == 1 - judge))
    return {"judge": mean(right), "baseline": mean(1 - right)}


@declare(
    "Late labelers on labels that they cannot have seen",
    keys=("labeler", "baseline"),
    columns=validity.VALIDITY_COLUMNS,
    unprinted=["class"],
    needs=[needs.WEIGHTED_LABELS],
)
def holdout(context: Context) -> Iterator[Row]:
    if not context.leakage.late:
        raise Unavailable("every labeler was made before the labels, so none can be tuned to them")
    if not context.leakage.testable:
        raise Unavailable(may_be_tuned(list(context.leakage.late)))
    leading, group = metric_sets.leading(context), context.whole
    for labeler in context.leakage.testable:
        for each in validity.validity_rows(context, leading, labeler, group):
            yield each | {"baseline": None}
        for pair in (each for each in context.roles.rivals if each[0] == labeler):
            yield from validity.comparison_rows(context, leading, pair, group)
