"""A labeler against one annotator, beside one annotator against another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from analysis.estimators import agreement
from analysis.evidence import Context
from analysis.tables import Inference, Row, Unavailable, declare, needs
from analysis.tables.panel import Panel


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
    column = agreement.vote_column(votes, rows, len(gold.population), panel.corners)
    shared = agreement.shared_answers(votes[sampled])
    family = partial(agreement.human_level, shared=shared, of_pair=panel.of_pair)
    coded = context.encoded.flagged if panel.flags else context.encoded.valued
    found = Inference(context, family, context.whole, [labeler])
    evidence = replace(panel.evidence, rows=rows[sampled])
    found = replace(found, evidence=evidence, encoding=replace(coded, truth=column))
    return found.rows(("unweighted", "census", "labels"), labeler=labeler)
