"""A labeler against one annotator, beside one annotator against another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from analysis.estimators.agreement import human_level as against_each
from analysis.estimators.agreement import shared_answers, vote_column
from analysis.evidence import Context
from analysis.tables import needs
from analysis.tables.inference import Inference
from analysis.tables.needs import Unavailable
from analysis.tables.panel import Panel
from analysis.tables.rows import Row
from analysis.tables.table import declare


@declare(
    "Each labeler beside a person",
    keys=["labeler"],
    columns=("census", "labels"),
    unprinted=["unweighted"],
    needs=[needs.VERDICTS, needs.ANNOTATORS],
)
def human_level(context: Context) -> Iterator[Row]:
    """Each labeler's kappa with single votes, beside the annotators' with each other."""
    spoken_of = (context.roles.judge or context.roles.baseline, *context.leakage.late)
    for labeler in context.data.labelers:
        if labeler in spoken_of or not context.short:
            yield from human_level_rows(context, labeler)


def human_level_rows(context: Context, labeler: str) -> Iterator[Row]:
    numeric, gold = context.scale.numeric, context.gold
    everywhere = np.flatnonzero(gold.population) if gold.census else gold.looked
    panel = Panel.of_annotators(context, own=numeric, rows=everywhere).without_tie_breakers()
    twice = (~np.isnan(panel.votes)).sum(axis=1) >= 2
    rows, votes = everywhere[twice], panel.votes[twice]
    sampled = np.isin(rows, gold.looked)
    if not sampled.any():
        raise Unavailable("no answer has two planned votes: draw the sample with --overlap")
    column = vote_column(votes, rows, len(gold.population), panel.corners)
    family = partial(
        against_each,
        shared=shared_answers(votes[sampled]),
        of_pair=panel.of_pair,
    )
    encoding = replace(
        context.encoded.flagged if panel.flags else context.encoded.valued, truth=column
    )
    evidence = replace(panel.evidence, rows=rows[sampled])
    found = Inference(
        context, family, context.whole, [labeler], evidence=evidence, encoding=encoding
    )
    return found.rows(("unweighted", "census", "labels"), labeler=labeler)
