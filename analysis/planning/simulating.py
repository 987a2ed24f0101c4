"""`labelaudit simulate`: how each design would fare on a fully labelled study."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import isnan

import numpy as np

from analysis.estimators.figures import paired
from analysis.evidence import Context
from analysis.planning.simulation import (
    DESIGNS,
    Estimand,
    Performance,
    Population,
    Scenario,
    Subject,
)
from analysis.planning.voting import by_single_votes, judgments_per_answer, regular_votes
from analysis.tables import Row, Table, metric_sets, row
from study import Design, UserError, count
from study.consensus import NOT_ASKED
from study.design.frame import Frame
from study.progress import progress

_log = logging.getLogger("labelaudit")
_COSTED = 100
"""The samples over which judgments are averaged."""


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
            f"Simulation needs a label on every answer, and {unlabelled:,} of {members.sum():,} "
            "have none. Import them with `labelaudit annotate import`, or use `labelaudit plan`."
        )
    if unsettled := int((outcomes[members] < 0).sum()):
        _log.warning("Leaving out %s.", count(unsettled, "open answer"))
    frame = Frame.cut(data.task, design, data.answers[members & (outcomes >= 0)], data.said)
    return Population(frame.strata, context.gold.within(frame, frame.rows))


def estimands(context: Context, only_sample: tuple[str, ...] = ()) -> dict[Subject, Estimand]:
    """The report's figures, by labeler, baseline, table and class."""
    baseline, labelers = context.roles.baseline, context.data.labelers
    if unknown := set(only_sample) - (set(labelers) - {baseline}):
        raise UserError(
            f"--only-sample takes a labeler other than {baseline}, not '{min(unknown)}'."
        )
    found: dict[Subject, Estimand] = {}
    for place, metric_set in enumerate(metric_sets.of_population(context)):
        found[None, None, metric_set.table, None, str(place)] = Estimand(
            metric_set.family, [metric_set.encoding.truth]
        )
    # A refusal policy decides flags, and leaves the figures of the classes as they are.
    wanted = (
        metric_sets.leading(context)
        if context.data.task.abstains
        else metric_sets.of_labelers(context)
    )
    for name, metric_set in product(labelers, wanted):
        columns, kind = metric_set.encoding.columns, metric_set.keys.get("class")
        own = [
            metric_set.encoding.truth,
            columns[name].as_outcome() if name in only_sample else columns[name],
        ]
        found[name, None, metric_set.table, kind] = Estimand(metric_set.family, own)
        if baseline and name != baseline and not kind:
            gain = Estimand(paired(metric_set.family), [*own, columns[baseline]])
            found[name, baseline, metric_set.comparison, kind] = gain
    return found


def simulation_tables(
    context: Context,
    design: Design,
    scenario: Scenario,
    draws: int,
    seed: int,
    designs: Sequence[str] = tuple(DESIGNS),
) -> list[Table]:
    """`simulation` for all designs, and `simulation_comparison` for the paired differences."""
    population = labelled_population(context, design)
    for n in (scenario.n, scenario.n + scenario.add):
        population.strata.check_budget(n)
    # Each simulated sample is a new one, so no labeler has followed it.
    everywhere = {
        name: replace(said, asked_for=frozenset()) for name, said in context.data.said.items()
    }
    context = replace(context, data=replace(context.data, said=everywhere))
    costs = judgments_per_answer(context, design)[population.evidence.cells >= 0]
    if design.votes == "one":
        context, population = by_single_votes(context, population)
    wanted = estimands(context, scenario.only_sample)
    if not population.strata.disagrees.any():
        _log.warning("No judge disagrees with the baseline, so there is no disagreement design.")
        designs = [name for name in designs if name != "disagreement"]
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


def _row(context: Context, metric: str, result: Performance, keys: Row) -> Row:
    notes = []
    if isnan(result.truth):
        notes = ["undefined in this population"]
    elif result.undefined:
        notes = [f"undefined or withheld in {count(result.undefined, 'sample')}"]
    names = ("truth", "bias", "bias_error", "rmse", "coverage", "width")
    measured = {name: getattr(result, name) for name in names}
    return row(
        metric, result.mean, context.whole, notes, context.options.describe, **keys, **measured
    )
