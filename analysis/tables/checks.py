"""Other views of the same labels: cross-checks, the holdout, and ROUGE at other thresholds."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import isnan

import numpy as np

from analysis.context import Context
from analysis.estimators import RATE, Confusion
from analysis.estimators.completion import Totals
from analysis.estimators.estimate import Floats, Mask, ratio
from analysis.estimators.unweighted import plain_confusion, plain_metrics, plain_rate
from analysis.phrases import FEW_LABELS, THIN
from analysis.tables import needs
from analysis.tables.caveats import reported
from analysis.tables.needs import Unavailable
from analysis.tables.rows import Row, row
from analysis.tables.table import declare
from analysis.tables.validity import VALIDITY_COLUMNS, comparison_rows, validity_rows
from study.cells import Cell
from study.records import GRADES, ROUGE

_THRESHOLDS = np.arange(21) / 20


@declare("Shares of the three classes", needs=[needs.WEIGHTED_LABELS])
def classes(context: Context) -> Iterator[Row]:
    """The population's shares of correct answers, incorrect ones and refusals."""
    three = context.under("exclude")
    for group in context.groups:
        result = three.estimator().figure(_class_shares, [], group.members)
        for grade in GRADES:
            estimate, notes = reported(three, result, grade)
            yield row(grade, estimate, group, notes)


@declare(
    "Cross-check on the uniform arm alone",
    keys=["labeler"],
    columns=["labels"],
    needs=[needs.WEIGHTED_LABELS],
)
def uniform_arm(context: Context) -> Iterator[Row]:
    """The uniform arm alone needs no weights, so it checks the estimates independently."""
    evidence, group, sample = context.basis.evidence, context.whole, context.data.sample
    keep = np.isin(evidence.rows, sample.loc[sample["arm"] == "uniform", "row"])
    arm = evidence.only(keep & group.members[evidence.rows])
    if not len(arm.rows):
        raise Unavailable("needs labels on a uniform arm")
    labels = int((arm.outcomes >= 0).sum())
    notes = [THIN] * (labels < FEW_LABELS)
    notes += ["leaves out the open answers"] * (labels < len(arm.rows))
    figures = [(None, RATE, plain_rate(arm.outcomes))] + [
        (labeler, metric, estimate)
        for labeler, flags in context.flags.items()
        for metric, estimate in plain_metrics(
            plain_confusion(flags, arm.rows, arm.outcomes)
        ).items()
    ]
    for labeler, metric, estimate in figures:
        why = ["undefined on the uniform arm's labels"] * isnan(estimate.value)
        yield row(metric, estimate, group, why + notes, labeler=labeler, labels=labels)


@declare(
    "Who is right where ROUGE and the judge differ",
    keys=("cell", "labeler"),
    columns=["labels"],
    needs=[needs.WEIGHTED_LABELS, needs.JUDGE, needs.WITH_ROUGE],
)
def disagreements(context: Context) -> Iterator[Row]:
    """Who is right where ROUGE and the primary judge disagree."""
    judge, group = str(context.judge), context.whole
    rouge, judged = context.flags[ROUGE], context.flags[judge]
    for cell, rouge_flags in ((Cell.ROUGE_ONLY, True), (Cell.JUDGE_ONLY, False)):
        result = context.estimator().figure(
            partial(_who_is_right, rouge_flags), [judged, rouge], group.members
        )
        inside = (rouge == rouge_flags) & (judged == (not rouge_flags)) & group.members
        labels = (context.basis.evidence.outcomes[inside[context.basis.rows]] >= 0).sum()
        for labeler, side in ((ROUGE, "rouge"), (judge, "judge")):
            estimate, notes = reported(context, result, side)
            if not inside.any():
                notes = ["undefined: the cell is empty"]
            elif labels < FEW_LABELS and result.tally.margin:
                notes.append(THIN)
            keys = {"cell": cell.title, "labeler": labeler, "labels": labels}
            yield row("accuracy", estimate, group, notes, **keys)


@declare(
    "ROUGE at other thresholds",
    keys=("labeler", "threshold"),
    columns=("current", "best"),
    needs=[needs.WEIGHTED_LABELS],
)
def thresholds(context: Context) -> Iterator[Row]:
    """ROUGE's validity if it flagged scores below each threshold from 0 to 1."""
    if np.isnan(context.data.verdict_scores.get(ROUGE, np.nan)).all():
        raise Unavailable("needs ROUGE's scores: `labelaudit label STUDY --with rouge`")
    scores, group = context.data.verdict_scores[ROUGE], context.whole
    current = context.data.labelers[ROUGE].settings.get("threshold", 0.3)
    rows = []
    for threshold in sorted({*_THRESHOLDS.tolist(), current}):
        flags = np.where(np.isnan(scores), -1, scores < threshold).astype(np.int8)
        if threshold == current:
            flags = context.flags[ROUGE]
        result = context.estimator().validity(flags, group.members)
        for metric in result.estimates:
            estimate, notes = reported(context, result, metric)
            keys = {"threshold": threshold, "current": threshold == current, "best": False}
            rows.append(row(metric, estimate, group, notes, labeler=ROUGE, **keys))
    kappas = [each for each in rows if each["metric"] == "kappa" and each["estimate"] is not None]
    best = max(kappas, key=lambda each: each["estimate"])["threshold"] if kappas else None
    chosen = "the best kappa, chosen on these same labels and so flattered"
    for each in rows:
        if each["threshold"] == best:
            each |= {"best": True, "notes": [chosen, *each["notes"]]}
        yield each


@declare(
    "Late labelers on the holdout alone",
    keys=("labeler", "baseline"),
    columns=VALIDITY_COLUMNS,
    needs=[needs.WEIGHTED_LABELS],
)
def holdout(context: Context) -> Iterator[Row]:
    """Labelers that were made after labels arrived, on the sealed labels alone."""
    data, evidence = context.data, context.basis.evidence
    if not data.sample["holdout"].any():
        raise Unavailable("the sample has no holdout (`labelaudit sample --holdout`)")
    late = [name for name, each in data.labelers.items() if each.labels_before]
    if not late:
        raise Unavailable("every labeler was made before the labels, so none can be tuned to them")
    sealed = evidence.only(np.isin(evidence.rows, data.sample.loc[data.sample["holdout"], "row"]))
    for labeler in late:
        for each in validity_rows(context, labeler, context.whole, sealed):
            yield each | {"baseline": None}
        if labeler != ROUGE:
            yield from comparison_rows(context, labeler, ROUGE, context.whole, sealed)


def _class_shares(totals: Totals, _: Sequence[Mask]) -> dict[str, Floats]:
    sums = {grade: getattr(totals, grade).sum(axis=-1) for grade in GRADES}
    return {grade: ratio(each, sum(sums.values())) for grade, each in sums.items()}


def _who_is_right(rouge_flags: bool, totals: Totals, sides: Sequence[Mask]) -> dict[str, Floats]:
    by_judge, by_rouge = sides
    cell = (by_rouge == rouge_flags) & (by_judge != rouge_flags)
    share = Confusion.of_totals(totals, by_judge, cell).metrics()["accuracy"]
    return {"judge": share, "rouge": 1 - share}
