"""What a vote plan costs on a fully labelled study, and the population that it describes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.estimators import Floats
from analysis.estimators.agreement import split_shares
from analysis.evidence import Context
from analysis.planning.simulation import Population
from study import Annotator, Design, UserError
from study.consensus import Said
from study.design.frame import no_sample
from study.design.votes import judgments

_ANYONE = "anyone"


def regular_votes(context: Context) -> Floats:
    """The votes as answers x annotators, without those of tie-breakers."""
    gold = context.gold
    names = [name for name in gold.voters if name not in gold.tie_breakers]
    return gold.votes(names, np.arange(len(gold.population)))


def judgments_per_answer(context: Context, design: Design) -> Floats:
    gold, splits = context.gold, split_shares(regular_votes(context))
    if design.votes == "ties" and np.isnan(splits).all():
        raise UserError("--votes ties needs two votes on an answer, and this study has one.")
    cast = gold.labels.loc[gold.labels["role"] != "adjudicator", "row"].value_counts()
    team = max(int(cast.max()), 3 if design.votes == "ties" else 1)
    return np.array(
        [judgments(design.votes, design.overlap, team, x) for x in np.nan_to_num(splits)]
    )


def by_single_votes(context: Context, population: Population) -> tuple[Context, Population]:
    """The study with each answer once for each of its votes, as that vote's only label."""
    data, votes, evidence = context.data, regular_votes(context), population.evidence
    cast = (~np.isnan(votes)).sum(axis=1)
    voters = int(cast.max())
    # An answer with fewer votes than others repeats them.
    seats = np.arange(voters) % np.maximum(cast, 1)[:, None]
    places = np.take_along_axis(np.argsort(np.isnan(votes), axis=1, kind="stable"), seats, axis=1)
    given = np.take_along_axis(votes, places, axis=1).T.ravel()
    rows, source = np.flatnonzero(~np.isnan(given)), context.gold.source or "human"
    labels = pd.DataFrame({"row": rows, "id": rows, "label": context.scale.values(given[rows])})
    each = np.tile(np.arange(len(votes)), voters)
    repeated = replace(
        data,
        answers=data.answers.iloc[each].reset_index(drop=True),
        said={
            name: Said(said.codes[each], said.positions[each], said.scores[each], said.asked_for)
            for name, said in data.said.items()
        },
        annotators={_ANYONE: Annotator(_ANYONE, source)},
        labels=labels.assign(
            annotator=_ANYONE, source=source, role="annotator", criterion=context.criterion.name
        ),
        frame=None,
        sample=no_sample(),
    )
    return replace(context, data=repeated), Population(population.strata, evidence.of(each), voters)
