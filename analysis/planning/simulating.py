"""`labelaudit simulate`: how each design would fare on a fully labelled study."""

from dataclasses import replace
from itertools import product
from math import isnan

import numpy as np
import pandas as pd

from analysis.estimators import Floats
from analysis.estimators.agreement import split_shares
from analysis.estimators.figures import paired
from analysis.evidence import Context
from analysis.planning import simulation
from analysis.planning.simulation import DESIGNS, Estimand, Population, Scenario, Subject
from analysis.tables import Row, Table, metric_sets, row
from study import Annotator, Design, UserError, count, log
from study.consensus import NOT_ASKED
from study.design.frame import Frame, no_sample
from study.design.votes import judgments
from study.progress import progress

_COSTED = 100
"""The samples over which judgments are averaged."""
_ANYONE = "anyone"


def labelled_population(context: Context, design: Design) -> Population:
    """The chosen group's answers that have a consensus, which is the truth."""
    data, outcomes = context.data, context.gold.outcomes
    if not data.task.abstains:
        outcomes = context.encoded.rounded.truth.codes
    if design.votes == "one":
        voted = ~np.isnan(regular_votes(context)).all(axis=1)
        outcomes = np.where(outcomes == NOT_ASKED, NOT_ASKED, voted - 1)
    members = context.gold.population & context.whole.members
    unlabelled = int((outcomes[members] == NOT_ASKED).sum())
    if unlabelled or not members.any():
        raise UserError(
            f"Simulation needs a label on every {context.level}, and {unlabelled:,} of "
            f"{members.sum():,} have none. "
            "Import them with `labelaudit annotate import`, or use `labelaudit plan`."
        )
    unsettled, whole = np.unique(data.owners[members & (outcomes < 0)]), context.of_answers
    if len(unsettled):
        log.warning("Leaving out %s.", count(len(unsettled), "open answer"))
    answers = whole.data.answers.iloc[np.setdiff1d(data.owners[members], unsettled)]
    frame = Frame.cut(data.task, design, answers, whole.data.said)
    units = data.owners if context.level == "unit" else None
    return Population(frame.strata, whole.gold.within(frame, frame.rows), units=units)


def estimands(context: Context, only_sample: tuple[str, ...] = ()) -> dict[Subject, Estimand]:
    """The report's figures, by labeler, baseline, table and class."""
    baseline, labelers = context.roles.baseline, context.data.labelers
    if unknown := set(only_sample) - (set(labelers) - {baseline}):
        name = min(unknown)
        raise UserError(f"--only-sample takes a labeler other than {baseline}, not '{name}'.")
    found: dict[Subject, Estimand] = {
        (None, None, each.table, None, str(place)): Estimand(each.family, [each.encoding.truth])
        for place, each in enumerate(metric_sets.of_population(context))
    }
    # A refusal policy decides flags, and leaves the figures of the classes as they are.
    wanted = metric_sets.leading if context.data.task.abstains else metric_sets.of_labelers
    for name, metric_set in product(labelers, wanted(context)):
        columns, kind = metric_set.encoding.columns, metric_set.keys.get("class")
        said = columns[name].as_outcome() if name in only_sample else columns[name]
        own = [metric_set.encoding.truth, said]
        found[name, None, metric_set.table, kind] = Estimand(metric_set.family, own)
        if baseline and name != baseline and not kind:
            gain = Estimand(paired(metric_set.family), [*own, columns[baseline]])
            found[name, baseline, metric_set.comparison, kind] = gain
    return found


def to_sample(context: Context, design: Design) -> tuple[Context, Population]:
    """The study as a new sample by this design would find it, and its population."""
    population = labelled_population(context, design)
    # Each simulated sample is a new one, so no labeler has followed it.
    said = {name: replace(each, asked_for=frozenset()) for name, each in context.data.said.items()}
    context = replace(context, data=replace(context.data, said=said))
    return by_single_votes(context, population) if design.votes == "one" else (context, population)


def simulation_tables(
    context: Context, design: Design, scenario: Scenario, draws: int, seed: int
) -> list[Table]:
    """`simulation` for all designs, and `simulation_comparison` for the paired differences."""
    whole, (context, population) = context, to_sample(context, design)
    for n in (scenario.n, scenario.n + scenario.add):
        population.strata.check_budget(n)
    costs = judgments_per_answer(whole, design)
    costs = costs[population.evidence.cells[: len(costs)] >= 0]
    wanted = estimands(context, scenario.only_sample)
    designs = list(DESIGNS)
    if not population.strata.disagrees.any():
        log.warning("No judge disagrees with the baseline, so there is no disagreement design.")
        designs.remove("disagreement")
    figures: list[Row] = []
    differences: list[Row] = []
    with progress("Simulating", draws * len(designs)) as advance:
        for name in designs:
            results = population.simulate(wanted, scenario, name, draws, seed, advance)
            rng = np.random.default_rng(seed)
            samples = (DESIGNS[name](population.strata, scenario, rng) for _ in range(_COSTED))
            cost = np.mean([costs[places].sum() for places in samples]).round(1)
            for ((labeler, baseline, table, kind, *_), metric), result in results.items():
                keys: Row = {"design": name, "labeler": labeler, "judgments": cost}
                keys |= {"table": table, "class": kind, "criterion": context.criterion.name}
                keys["level"] = context.level
                if baseline is None:
                    figures.append(_row(context, metric, result, keys))
                else:
                    differences.append(_row(context, metric, result, keys | {"baseline": baseline}))
            wanted = {key: each for key, each in wanted.items() if key[1] is None}
    size, source = len(population.strata.of), context.gold.source
    title = f"{draws:,} samples of {scenario.n + scenario.add:,} from {size:,}"
    return [
        Table("simulation", title, figures, source),
        Table("simulation_comparison", "Paired differences", differences, source),
    ]


def _row(context: Context, metric: str, result: simulation.Performance, keys: Row) -> Row:
    notes = []
    if isnan(result.truth):
        notes = ["undefined in this population"]
    elif result.undefined:
        notes = [f"undefined or withheld in {count(result.undefined, 'sample')}"]
    names = ("truth", "bias", "bias_error", "rmse", "coverage", "width")
    keys = keys | {name: getattr(result, name) for name in names}
    return row(metric, result.mean, context.whole, notes, context.options.describe, **keys)


def regular_votes(context: Context) -> Floats:
    """The votes as answers x annotators, without those of tie-breakers."""
    gold = context.gold
    names = [name for name in gold.voters if name not in gold.tie_breakers]
    return gold.votes(names, np.arange(len(gold.population)))


def judgments_per_answer(context: Context, design: Design) -> Floats:
    """Each answer's cost, which is that of all its units if it has any."""
    answers = len(context.of_answers.data.answers)
    context = replace(context, data=context.data.units or context.data)
    gold, splits = context.gold, split_shares(regular_votes(context))
    if design.votes == "ties" and np.isnan(splits).all():
        raise UserError("--votes ties needs two votes on an answer, and this study has one.")
    cast = gold.labels.loc[gold.labels["role"] != "adjudicator", "row"].value_counts()
    team = max(int(cast.max()), 3 if design.votes == "ties" else 1)
    costs = [judgments(design.votes, design.overlap, team, x) for x in np.nan_to_num(splits)]
    return np.bincount(context.data.owners, costs, answers).astype(np.float64)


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
    each, answers = (np.tile(np.arange(len(x)), voters) for x in (votes, evidence.cells))
    laps = np.repeat(np.arange(voters), len(votes))
    units = None if population.units is None else data.owners[each] + len(evidence.cells) * laps
    repeated = replace(
        data,
        answers=data.answers.iloc[each].reset_index(drop=True),
        said={name: said.of_rows(each) for name, said in data.said.items()},
        units=None,
        annotators={_ANYONE: Annotator(_ANYONE, source)},
        labels=labels.assign(
            annotator=_ANYONE, source=source, role="annotator", criterion=context.criterion.name
        ),
        frame=None,
        sample=no_sample(),
    )
    population = Population(population.strata, evidence.of(answers), voters, units)
    return replace(context, data=repeated), population
