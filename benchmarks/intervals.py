"""Coverage and bias of the two-arm design, on fully labelled public data and on hard cases.

    python -m benchmarks.intervals [--draws 2000] [--only PATTERN]

The last word is the worst coverage of any 95% interval.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.context import Context
from analysis.estimators import RATE, Column, Evidence
from analysis.estimators.agreement import all_raters, cohen, fleiss, mean_of_pairs, vote_column
from analysis.estimators.estimate import Codes, Floats, Ints
from analysis.estimators.figures import Figures, contrasted, paired
from analysis.estimators.validity import rate, validity
from analysis.planning.simulating import estimands, labelled_population
from analysis.planning.simulation import Estimand, Population, Scenario, Subject
from analysis.render.terminal import columns
from benchmarks.labelled_data import TASK_FLAGS, evouna, nq301, of_task
from study import Design
from study.design.cells import assign_flag_cells
from study.design.strata import Strata
from study.records import ROUGE

Wanted = dict[Subject, Estimand]
USUAL = Scenario(200)


@dataclass(frozen=True)
class Trial:
    name: str
    population: Population
    wanted: Wanted
    scenario: Scenario = USUAL
    design: str = "two-arm"


def slipping(truth: Codes, share: float | Floats, rng: np.random.Generator) -> Codes:
    """A simulated labeler or annotator who errs on about that share of the answers."""
    return np.where(rng.random(len(truth)) < share, 1 - truth, truth).astype(np.int8)


def cut(baseline: Codes, judge: Codes) -> Population:
    design, cells = Design(), assign_flag_cells(baseline, judge)
    sides = np.array([cell.side for cell in design.cells])
    return Population(Strata.cut(design.cells, cells), Evidence(cells, cells[:0], sides=sides))


def figures(truth: Column, hidden: bool = False, **labelers: Codes) -> Wanted:
    """The rate, each labeler's metrics, and each later one's minus the first's."""
    (first, baseline), *others = ((n, Column.of_flags(flags)) for n, flags in labelers.items())
    wanted: Wanted = {(): Estimand(rate, [truth]), (first,): Estimand(validity, [truth, baseline])}
    for name, column in others:
        own = [truth, column.as_outcome() if hidden else column]
        wanted[name,] = Estimand(validity, own)
        wanted[name, first] = Estimand(paired(validity), [*own, baseline])
    return wanted


def by_system(truth: Column, systems: Ints, flags: Codes, pairs: int) -> Wanted:
    """Each system's figures, and the differences of the first few pairs."""
    both = [truth, Column.of_flags(flags)]
    wanted: Wanted = {}
    for system in np.unique(systems):
        wanted[f"system {system}",] = Estimand(rate, [truth], systems == system)
        wanted[f"system {system}", "judge"] = Estimand(validity, both, systems == system)
    for a, b in list(combinations(np.unique(systems), 2))[:pairs]:
        side = Column.of_flags(np.select([systems == a, systems == b], [1, 0], -1))
        wanted[f"{a} - {b}",] = Estimand(contrasted(rate), [truth, side])
        wanted[f"{a} - {b}", "judge"] = Estimand(contrasted(validity), [*both, side])
    return wanted


def agreement(votes: Floats) -> Wanted:
    def every(patterns: Floats) -> Figures:
        pairs = dict.fromkeys(combinations(range(votes.shape[1]), 2), 1)
        found = cohen(patterns[:, :2]) | mean_of_pairs(patterns, pairs)
        return found | fleiss(patterns, 2) | all_raters(patterns, 2)

    rows = np.flatnonzero(~np.isnan(votes).any(axis=1))
    return {(): Estimand(every, [vote_column(votes[rows], rows, len(votes), np.array([0.0, 1.0]))])}


def published(name: str, context: Context, judge: str, *budgets: int) -> Iterator[Trial]:
    population = labelled_population(context, Design(judge=judge))
    for n in budgets:
        yield Trial(f"{name}, n = {n}", population, estimands(context), Scenario(n))


def on_tasks() -> Iterator[Trial]:
    for name in TASK_FLAGS:
        whole = of_task(name)
        design = Design(judge=whole.judge, baseline=whole.baseline)
        for group in ("relevance", "coherence") if name == "hanna" else ("all",):
            context = replace(whole, options=replace(whole.options, group=group))
            population = labelled_population(context, design)
            yield Trial(f"{name}, {group}", population, estimands(context))


def on_evouna() -> Iterator[Trial]:
    whole = evouna()
    for system in whole.data.systems:
        context = replace(whole, options=replace(whole.options, group=system))
        yield from published(f"EVOUNA {system}", context, "containment", 100, 200, 400)
    systems = pd.factorize(whole.data.answers["system"])[0]
    groups = by_system(whole.flagged.truth, systems, whole.flags["containment"], 3)
    for by, suffix in ((None, ""), ("system", ", --by system")):
        population = labelled_population(whole, Design(judge="containment", by=by))
        yield Trial(f"All of EVOUNA{suffix}", population, estimands(whole))
        yield Trial(f"EVOUNA's systems and their differences{suffix}", population, groups)


def on_nq301() -> Iterator[Trial]:
    context, rng = nq301(), np.random.default_rng(0)
    yield from published("NQ301", context, "gpt4", 60, 100, 200, 400)
    truth, labels = context.flagged.truth, context.basis.outcomes
    rouge, gpt4, davinci = (context.flags[name] for name in (ROUGE, "gpt4", "davinci"))
    usual, judged = cut(rouge, gpt4), partial(figures, rouge=rouge, gpt4=gpt4)
    sharp, second = slipping(labels, 0.02, rng), slipping(labels, 0.02, rng)
    with_sharp = figures(truth, rouge=rouge, sharp=sharp)
    yield Trial("98% accurate later labeler", usual, with_sharp)
    yield Trial("98% accurate primary judge", cut(rouge, sharp), with_sharp)
    both = figures(truth, second=second, sharp=sharp)
    yield Trial("98% accurate baseline and judge", cut(second, sharp), both)
    hidden = figures(truth, hidden=True, rouge=rouge, davinci=davinci, sharp=sharp)
    yield Trial("Asked only about the sample", usual, hidden)
    yield Trial("Top-up, 100 + 100", usual, judged(truth), Scenario(100, add=100))
    # NQ301 has no refusals, so a fifth of its hallucinations are simulated as such.
    refusing = labels + (labels == 1) * (rng.random(len(labels)) < 0.2)
    excluded = Column(refusing, np.array([0, 1, np.nan]), revealed=True)
    yield Trial("Refusals excluded", usual, judged(excluded))
    two = context.basis.votes(context.basis.raters[:2], np.arange(len(labels)))
    yield Trial("Agreement, NQ301's two", usual, agreement(two))
    for raters, slip in ((2, 0.0125), (3, 0.0125), (3, 0.1)):
        votes = np.column_stack([slipping(labels, slip, rng) for _ in range(raters)])
        yield Trial(
            f"Agreement, {raters} who slip on {slip:.1%}",
            usual,
            agreement(votes.astype(np.float64)),
        )


def simulated() -> Iterator[Trial]:
    rng, size = np.random.default_rng(0), 5000
    systems = np.arange(size) % 5

    def world(share: float | Floats, *errors: float) -> tuple[Column, list[Codes]]:
        labels = (rng.random(size) < share).astype(np.int8)
        labelers = [slipping(labels, error, rng) for error in errors]
        return Column.of_flags(labels, revealed=True), labelers

    truth, (rouge, judge) = world(0.05, 0.15, 0.04)
    flipped = figures(truth, judge=judge, revised=slipping(judge, 0.03, rng))
    yield Trial("5% failures, 3% of the judge's verdicts flipped", cut(rouge, judge), flipped)
    plain = figures(truth, rouge=rouge, judge=judge)
    yield Trial(
        "5% failures, a uniform arm of 100", cut(rouge, judge), plain, Scenario(100), "uniform"
    )
    truth, (rouge, judge) = world(0.01, 0.05, 0.01)
    yield Trial("1% failures", cut(rouge, judge), figures(truth, rouge=rouge, judge=judge))
    truth, (rouge, judge) = world(np.where(systems == 0, 0.002, 0.3), 0.2, 0.08)
    rates: Wanted = {
        k: each for k, each in by_system(truth, systems, judge, 1).items() if len(k) == 1
    }
    yield Trial("A system with 0.2% failures, among 30%", cut(rouge, judge), rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--only", default="", help="run the cases whose name matches this pattern")
    arguments, rows = parser.parse_args(), []
    for trial in (
        each for trials in (on_tasks, simulated, on_nq301, on_evouna) for each in trials()
    ):
        if not re.search(arguments.only, trial.name):
            continue
        results = trial.population.simulate(
            trial.wanted, trial.scenario, trial.design, arguments.draws
        )
        (subject, metric), worst = min(results.items(), key=lambda each: each[1].coverage)
        named = " ".join(filter(None, (*subject, metric)))
        row = {"case": trial.name, "coverage": worst.coverage, "worst figure": named}
        for key in (
            ((None, None, "population", None, "0"), RATE),
            ((ROUGE, None, "validity", None), "precision"),
        ):
            if each := results.get(key):
                row |= {f"{key[1]} bias/SE": each.bias / each.bias_error, key[1]: each.width}
        rows.append(row)
        print(columns(pd.DataFrame([row])).splitlines()[1], file=sys.stderr)
    table = pd.DataFrame(rows)
    print(columns(table, coverage="{:.1%}"))
    print(f"Worst coverage: {table['coverage'].min():.3f}")


if __name__ == "__main__":
    main()
