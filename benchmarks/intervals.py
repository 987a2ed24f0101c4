"""Coverage and bias of the two-arm design, on fully labelled public data and on hard cases.

    python -m benchmarks.intervals [--draws 2000] [--only PATTERN] [--describe KIND]

For `questions`, each run draws its questions anew. The last word is the worst coverage of any
95% interval.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from math import isnan
from typing import get_args

import numpy as np
import pandas as pd

from analysis.estimators import RATE, Column, Evidence
from analysis.estimators.agreement import all_raters, cohen, fleiss, mean_of_pairs, vote_column
from analysis.estimators.estimate import Codes, Describes, Floats, Ints
from analysis.estimators.figures import Figures, contrasted, paired
from analysis.estimators.validity import rate, validity
from analysis.evidence.context import Context
from analysis.evidence.options import Options
from analysis.planning.simulating import estimands, labelled_population
from analysis.planning.simulation import Estimand, Performance, Population, Scenario, Subject
from analysis.render.terminal import columns
from benchmarks.labelled_data import TASK_FLAGS, devai, evouna, nq301, of_task
from study import Design
from study.design.cells import Cell
from study.design.cutting import declared_cells
from study.design.strata import Strata
from study.records import ROUGE
from study.task import QA

Wanted = dict[Subject, Estimand]
USUAL = Scenario(200)
_ALL = 10**6
_STUDIES = 20


def asking(population: Population, questions: Ints | None) -> Population:
    """The population with other questions; with none, intervals describe its own answers."""
    return replace(population, evidence=replace(population.evidence, questions=questions))


@dataclass(frozen=True)
class Trial:
    name: str
    population: Population
    wanted: Wanted
    scenario: Scenario = USUAL
    design: str = "two-arm"

    def run(self, describe: str, draws: int) -> dict[tuple[Subject, str], Performance]:
        population, count = self.population, self.scenario.questions
        if describe == "questions":
            return population.simulate(self.wanted, self.scenario, self.design, draws)
        if count is None:
            return asking(population, None).simulate(self.wanted, self.scenario, self.design, draws)
        # The answers of a study that is drawn from a larger set have figures of their own.
        rng, studies = np.random.default_rng(0), []
        for seed in range(_STUDIES):
            study, rows = population.anew(count, rng)
            wanted = {key: each.of(rows) for key, each in self.wanted.items()}
            each = (wanted, self.scenario, self.design, draws // _STUDIES, seed)
            studies.append(asking(study, None).simulate(*each))
        return {
            key: replace(first, coverage=pd.Series([x[key].coverage for x in studies]).mean())
            for key, first in studies[0].items()
        }


def slipping(truth: Codes, share: float | Floats, rng: np.random.Generator) -> Codes:
    """A simulated labeler or annotator who errs on about that share of the answers."""
    return np.where(rng.random(len(truth)) < share, 1 - truth, truth).astype(np.int8)


def cut(baseline: Codes, judge: Codes, questions: Ints | None = None) -> Population:
    """By default, each answer has a question of its own."""
    design = Design(cells=declared_cells(QA))
    cells = np.asarray(2 * np.where(judge < 0, 2, judge) + baseline, dtype=np.int64)
    sides = np.array([cell.side for cell in design.cells])
    population = Population(
        Strata.cut(design.cells, cells), Evidence(cells, cells[:0], sides=sides)
    )
    return asking(population, np.arange(len(cells)) if questions is None else questions)


def uncut(population: Population) -> Population:
    """In one cell, as a study is that has labels throughout and no sample."""
    evidence = Evidence(np.minimum(population.evidence.cells, 0), population.evidence.rows)
    strata = Strata.cut(population.strata.cells, 0 * population.strata.of)
    return asking(Population(strata, evidence), population.evidence.questions)


def apart(population: Population) -> Population:
    """With a question to each answer."""
    return asking(population, np.arange(len(population.evidence.cells)))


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
        design = Design(judge=whole.roles.judge, baseline=whole.roles.baseline)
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
    groups = by_system(whole.encoded.flagged.truth, systems, whole.encoded.flags["containment"], 3)
    for by, suffix in ((None, ""), ("system", ", --by system")):
        population = labelled_population(whole, Design(judge="containment", by=by))
        yield Trial(f"All of EVOUNA{suffix}", population, estimands(whole))
        yield Trial(f"EVOUNA's systems and their differences{suffix}", population, groups)


def on_nq301() -> Iterator[Trial]:
    context, rng = nq301(), np.random.default_rng(0)
    yield from published("NQ301", context, "gpt4", 60, 100, 200, 400)
    truth, labels = context.encoded.flagged.truth, context.gold.outcomes
    rouge, gpt4, davinci = (context.encoded.flags[name] for name in (ROUGE, "gpt4", "davinci"))
    cut_here = partial(cut, questions=context.gold.questions)
    usual, judged = cut_here(rouge, gpt4), partial(figures, rouge=rouge, gpt4=gpt4)
    sharp, second = slipping(labels, 0.02, rng), slipping(labels, 0.02, rng)
    with_sharp = figures(truth, rouge=rouge, sharp=sharp)
    yield Trial("98% accurate later labeler", usual, with_sharp)
    yield Trial("98% accurate primary judge", cut_here(rouge, sharp), with_sharp)
    both = figures(truth, second=second, sharp=sharp)
    yield Trial("98% accurate baseline and judge", cut_here(second, sharp), both)
    hidden = figures(truth, hidden=True, rouge=rouge, davinci=davinci, sharp=sharp)
    yield Trial("Asked only about the sample", usual, hidden)
    yield Trial("Top-up, 100 + 100", usual, judged(truth), Scenario(100, add=100))
    # NQ301 has no refusals, so a fifth of its hallucinations are simulated as such.
    refusing = labels + (labels == 1) * (rng.random(len(labels)) < 0.2)
    excluded = Column(refusing, np.array([0, 1, np.nan]), revealed=True)
    yield Trial("Refusals excluded", usual, judged(excluded))
    two = context.gold.votes(context.gold.raters[:2], np.arange(len(labels)))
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
    yield Trial("Hard: 5% failures, 3% of the judge's verdicts flipped", cut(rouge, judge), flipped)
    plain = figures(truth, rouge=rouge, judge=judge)
    yield Trial(
        "Hard: 5% failures, a uniform arm of 100",
        cut(rouge, judge),
        plain,
        Scenario(100),
        "uniform",
    )
    truth, (rouge, judge) = world(0.01, 0.05, 0.01)
    yield Trial("Hard: 1% failures", cut(rouge, judge), figures(truth, rouge=rouge, judge=judge))
    truth, (rouge, judge) = world(np.where(systems == 0, 0.002, 0.3), 0.2, 0.08)
    rates: Wanted = {
        k: each for k, each in by_system(truth, systems, judge, 1).items() if len(k) == 1
    }
    yield Trial("Hard: a system with 0.2% failures, among 30%", cut(rouge, judge), rates)


def small_studies() -> Iterator[Trial]:
    """Studies of a few questions from a larger set, most of them labelled throughout."""

    def throughout(
        name: str, population: Population, wanted: Wanted, *sizes: int
    ) -> Iterator[Trial]:
        for size in sizes:
            scenario = Scenario(_ALL, questions=size)
            yield Trial(f"Small: {name}, {size} all labelled", uncut(population), wanted, scenario)

    def judged(context: Context) -> tuple[Population, Wanted]:
        design = Design(judge=context.roles.judge, baseline=context.roles.baseline)
        own = {
            key: x for key, x in estimands(context).items() if key[0] in (None, context.roles.judge)
        }
        return labelled_population(context, design), {k: x for k, x in own.items() if not k[1]}

    population, wanted = judged(nq301())
    yield from throughout("NQ301's answers", apart(population), wanted, 20, 50, 200)
    yield Trial("Small: NQ301, 200 of 300", apart(population), wanted, Scenario(200, questions=300))
    population, wanted = judged(of_task("xstest"))
    yield from throughout("xstest's answers", apart(population), wanted, 50)
    yield Trial("Small: xstest, 200 of 100 x 5", population, wanted, Scenario(200, questions=100))
    stories = of_task("hanna")
    population, wanted = judged(replace(stories, options=Options(group="relevance")))
    yield from throughout("hanna's answers", apart(population), wanted, 50)
    whole = evouna()
    population, wanted = judged(whole)
    yield from throughout("EVOUNA's questions", population, wanted, 15, 40)
    systems = pd.factorize(whole.data.answers["system"])[0]
    gaps = by_system(whole.encoded.flagged.truth, systems, whole.encoded.flags["containment"], 1)
    yield from throughout("two EVOUNA systems' gap", population, {("gap",): gaps["0 - 1",]}, 100)

    rng = np.random.default_rng(0)
    lengths = np.clip(rng.geometric(0.08, 2000), 2, 60)
    uneven = np.repeat(np.arange(2000), lengths)
    for name, chances, questions, sizes in (
        ("5% failures", np.full(5000, 0.05), None, (50, 200)),
        ("2 to 60 alike answers a question", rng.beta(0.5, 1.5, 2000)[uneven], uneven, (10, 40)),
    ):
        labels = (rng.random(len(chances)) < chances).astype(np.int8)
        judge, truth = slipping(labels, 0.05, rng), Column.of_flags(labels, revealed=True)
        yield from throughout(
            name, cut(judge, judge, questions), figures(truth, judge=judge), *sizes
        )
    for share in (0.05, 0.2, 0.5):
        # Each question stands twice, with the systems swapped, so that they are exactly as good.
        pairs = rng.random((2000, 2)) < share
        labels = np.vstack([pairs, pairs[:, ::-1]]).ravel().astype(np.int8)
        questions, side = np.divmod(np.arange(len(labels)), 2)
        gap = Estimand(
            contrasted(rate), [Column.of_flags(labels, revealed=True), Column.of_flags(side)]
        )
        name = f"identical systems with {share:.0%} failures"
        yield from throughout(name, cut(0 * labels, 0 * labels, questions), {("gap",): gap}, 20)


def on_units() -> Iterator[Trial]:
    """Whole answers are sampled, and all their units labelled."""
    units = devai()
    for context in (units, units.of_answers):
        population = labelled_population(context, Design(judge="aaaj", baseline=None))
        yield Trial(
            f"Units: devai, by {context.level}", population, estimands(context), Scenario(40)
        )
    rng = np.random.default_rng(0)
    owners = np.repeat(np.arange(1000), np.clip(rng.geometric(0.08, 1000), 2, 60))
    for failures, beta in (("25%", (0.5, 1.5)), ("5%", (0.2, 3.8))):
        labels = (rng.random(len(owners)) < rng.beta(*beta, 1000)[owners]).astype(np.int8)
        # The judge's errors go together within an answer too.
        judge = slipping(labels, rng.beta(0.4, 3.6, 1000)[owners], rng)
        share = np.bincount(owners, judge) / np.bincount(owners)
        cells = np.select([share == 0, share < 0.5], [0, 1], 2)
        strata = Strata.cut([Cell(str(at), 0.3, at, one_in=12, least=2) for at in range(3)], cells)
        evidence = Evidence(cells, cells[:0], questions=np.arange(1000))
        wanted = figures(Column.of_flags(labels, revealed=True), judge=judge)
        for n in (40, 100):
            name = f"Units: 2 to 60 claims an answer, {failures} failures, n = {n}"
            yield Trial(name, Population(strata, evidence, units=owners), wanted, Scenario(n))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--only", default="", help="run the cases whose name matches this pattern")
    parser.add_argument("--describe", choices=get_args(Describes), help="by default, both kinds")
    arguments, rows = parser.parse_args(), []
    kinds = [arguments.describe] if arguments.describe else get_args(Describes)
    cases = (small_studies, simulated, on_tasks, on_nq301, on_evouna, on_units)
    trials = (x for each in cases for x in each() if re.search(arguments.only, x.name))
    for trial, kind in ((trial, kind) for trial in trials for kind in kinds):
        results = trial.run(kind, arguments.draws)
        defined = {key: each for key, each in results.items() if not isnan(each.coverage)}
        (subject, metric), worst = min(defined.items(), key=lambda each: each[1].coverage)
        named = " ".join(filter(None, (*subject, metric)))
        row = {"case": trial.name, "kind": kind, "coverage": worst.coverage, "worst figure": named}
        for key in (
            ((None, None, "population", None, "0"), RATE),
            ((ROUGE, None, "validity", None), "precision"),
        ):
            if (each := results.get(key)) and trial.scenario.questions is None:
                row |= {f"{key[1]} bias/SE": each.bias / each.bias_error, key[1]: each.width}
        rows.append(row)
        print(columns(pd.DataFrame([row]), coverage="{:.1%}").splitlines()[1], file=sys.stderr)
    table = pd.DataFrame(rows)
    print(columns(table, coverage="{:.1%}"))
    print(f"Worst coverage: {table['coverage'].min():.3f}")


if __name__ == "__main__":
    main()
