"""What is known before anyone labels: the labelers' flags, and the sample's cells."""

from collections.abc import Iterator

import numpy as np

from analysis.context import Context
from analysis.estimators import Estimate
from analysis.estimators.validity import asked_only_about_sample
from analysis.phrases import count
from analysis.tables import needs
from analysis.tables.caveats import unjudged
from analysis.tables.rows import Row, row
from analysis.tables.table import declare
from study.cells import Cell


@declare(
    "Answers that each labeler flags",
    keys=["labeler"],
    columns=("judged", "flagged"),
    needs=[needs.VERDICTS],
    uses_labels=False,
)
def flags(context: Context) -> Iterator[Row]:
    """The share of answers that each labeler calls hallucinations."""
    for group in context.groups:
        for labeler, flagged in context.flags.items():
            given = flagged[context.basis.population & group.members & (flagged >= 0)]
            left_out = sum(unjudged(context, labeler, group))
            share, notes = Estimate(), []
            if not len(given):
                notes = ["undefined: no answer has a verdict"]
            elif asked_only_about_sample(context.basis.evidence, flagged):
                notes = [f"{labeler} was asked only about the sample"]
            else:
                share = Estimate.exact(float(given.mean()))
                notes = [f"{labeler} has no verdict on {count(left_out, 'answer')}"] * bool(
                    left_out
                )
            keys = {"labeler": labeler, "judged": len(given), "flagged": given.sum()}
            yield row("flag_rate", share, group, notes, **keys)


@declare(
    "The sample's cells",
    keys=["cell"],
    columns=("answers", "uniform", "stratified", "labels"),
    needs=[needs.SAMPLE],
    uses_labels=False,
)
def cells(context: Context) -> Iterator[Row]:
    """Per cell: its answers, how many each arm drew, how many are resolved, and the mean weight."""
    data, group, evidence = context.data, context.whole, context.basis.evidence
    of = np.where(group.members, data.frame_cells, -1)
    drawn = of[data.sample["row"]]
    for code in np.unique(of[of >= 0]):
        arms = data.sample["arm"][drawn == code]
        size = (of == code).sum()
        yield row(
            "weight",
            Estimate.exact(size / len(arms)) if len(arms) else Estimate(),
            group,
            [] if len(arms) else ["undefined: none of these answers was drawn"],
            cell=Cell(code).title,
            answers=size,
            uniform=(arms == "uniform").sum(),
            stratified=(arms == "stratified").sum(),
            labels=((of[evidence.rows] == code) & (evidence.outcomes >= 0)).sum(),
        )
