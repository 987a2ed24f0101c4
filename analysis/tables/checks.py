"""Other views of the same labels: cross-checks, the holdout, and ROUGE at other thresholds."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from analysis.context import Context
from analysis.estimators import Column
from analysis.estimators.estimate import Floats
from analysis.estimators.figures import Figures, mean, shares, within
from analysis.estimators.validity import rate, validity
from analysis.tables import needs
from analysis.tables.inference import Inference
from analysis.tables.needs import Unavailable
from analysis.tables.rows import Row, row
from analysis.tables.table import declare
from analysis.tables.validity import VALIDITY_COLUMNS, comparison_rows, validity_rows
from study.design.cells import flag_cells
from study.records import GRADES, ROUGE, reaches

_THRESHOLDS = np.arange(21) / 20


@declare("Shares of the three classes", needs=[needs.WEIGHTED_LABELS])
def classes(context: Context) -> Iterator[Row]:
    """The population's shares of correct answers, incorrect ones and refusals."""
    three = context.under("exclude")
    for group in context.groups:
        family = partial(shares, names=GRADES)
        yield from Inference(three, family, group, truth=three.classes).rows()


@declare(
    "Cross-check on the uniform arm alone",
    keys=["labeler"],
    columns=["labels"],
    needs=[needs.WEIGHTED_LABELS],
)
def uniform_arm(context: Context) -> Iterator[Row]:
    """The uniform arm alone needs no weights, so it checks the estimates independently."""
    basis, group, rows = context.basis, context.whole, context.basis.evidence.rows
    arm = basis.pooled(basis.uniform(rows))
    if basis.kind != "sample" or not group.members[arm.rows].any():
        raise Unavailable("needs labels on a uniform arm")
    yield from Inference(context, rate, group, evidence=arm).rows(["labels"], labeler=None)
    for labeler, column in context.columns.items():
        arm = basis.pooled(basis.uniform(column.reached(rows)))
        found = Inference(context, validity, group, more=[column.as_outcome()], evidence=arm)
        yield from found.rows(["labels"], labeler=labeler)


@declare(
    "Who is right where the baseline and the judge differ",
    keys=("cell", "labeler"),
    columns=["labels"],
    needs=[needs.WEIGHTED_LABELS, needs.JUDGE, needs.BASELINE],
)
def disagreements(context: Context) -> Iterator[Row]:
    judge, baseline = str(context.judge), str(context.baseline)
    for cell in (each for each in flag_cells(baseline) if each.disagrees):
        family = partial(_who_is_right, cell.judge)
        found = Inference(context, family, context.whole, (judge, baseline))
        for labeler, side in ((baseline, "baseline"), (judge, "judge")):
            estimate, notes = found.reported(side)
            if not found.result.figures[side].bases[0].any():
                notes = ["undefined: the cell is empty"]
            keys: Row = {"cell": cell.name, "labeler": labeler}
            labels = found.result.labels_behind(side)
            yield row("accuracy", estimate, context.whole, notes, **keys, labels=labels)


def _who_is_right(flag: int | None, truth: Floats, judge: Floats, baseline: Floats) -> Figures:
    right = within(1 - abs(truth - judge), (judge == flag) & (baseline == 1 - judge))
    return {"judge": mean(right), "baseline": mean(1 - right)}


@declare(
    "ROUGE at other thresholds",
    keys=("labeler", "threshold"),
    columns=("current", "best"),
    needs=[needs.WEIGHTED_LABELS],
)
def thresholds(context: Context) -> Iterator[Row]:
    """ROUGE's validity if it flagged scores below each threshold from 0 to 1."""
    if np.isnan(context.data.verdict_scores.get(ROUGE, np.nan)).all():
        raise Unavailable(f"needs ROUGE's scores: {needs.ADD_ROUGE}")
    scores = context.data.verdict_scores[ROUGE]
    current = context.data.labelers[ROUGE].settings.get("threshold", 0.3)
    rows: list[Row] = []
    for threshold in sorted({*_THRESHOLDS.tolist(), current}):
        flags = Column.of_flags(np.where(np.isnan(scores), -1, ~reaches(scores, threshold)))
        found = Inference(context, validity, context.whole, more=[flags])
        keys: Row = {"threshold": threshold, "current": threshold == current, "best": False}
        rows += found.rows(labeler=ROUGE, **keys)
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
    data, evidence, group = context.data, context.basis.evidence, context.whole
    if not data.sample["holdout"].any():
        raise Unavailable("the sample has no holdout (`labelaudit sample --holdout`)")
    late = [name for name, each in data.labelers.items() if each.labels_before]
    if not late:
        raise Unavailable("every labeler was made before the labels, so none can be tuned to them")
    sealed = evidence.only(np.isin(evidence.rows, data.sample.loc[data.sample["holdout"], "row"]))
    for labeler in late:
        for each in validity_rows(context, labeler, group, sealed):
            yield each | {"baseline": None}
        if context.baseline and labeler != context.baseline:
            yield from comparison_rows(context, labeler, context.baseline, group, sealed)
