"""Coverage and bias of the two-arm design on fully labelled public data.

    python benchmarks/intervals.py [--draws 4000] [--only PATTERN]

The last word is the worst coverage of any 95% interval.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from analysis.estimators import RATE, Estimate, Evidence
from analysis.estimators import agreement as coefficients
from analysis.estimators.estimate import Codes
from analysis.planning.simulating import labelled_population
from analysis.planning.simulation import (
    INTERVAL_DRAWS,
    Figure,
    Performance,
    Population,
    Scenario,
    draw_two_arms,
    simulate,
)
from analysis.render.terminal import columns
from annotate.sampling import Strata
from benchmarks.labelled_data import evouna, nq301
from study.cells import assign_cells
from study.consensus import INCORRECT, REFUSE
from study.records import ROUGE

Case = tuple[str, "partial[dict[Figure, Performance]]"]


def slipping(truth: Codes, rate: float, rng: np.random.Generator) -> Codes:
    """A simulated labeler or annotator who errs on exactly `rate` of the answers."""
    wrong = rng.permutation(len(truth)) < rate * len(truth)
    return np.where(wrong, 1 - truth, truth).astype(np.int8)


def agreement(population: Population, votes: Codes, draws: int) -> dict[Figure, Performance]:
    def figures(rows: np.ndarray, seed: int) -> Iterator[tuple[str, Estimate]]:
        evidence = Evidence(population.cells, rows, population.outcomes[rows])
        yield from coefficients.estimate_agreement(
            evidence, votes[rows], every, 2, seed=seed, draws=INTERVAL_DRAWS
        ).estimates.items()

    def every(patterns: Codes, weights: np.ndarray, classes: int) -> dict[str, np.ndarray]:
        mean = coefficients.mean_cohen(coefficients.overlapping_pairs(votes[:50]))
        return coefficients.cohen(patterns[:, :2], weights, classes) | {
            name: values
            for each in (mean, coefficients.fleiss, coefficients.all_raters)
            for name, values in each(patterns, weights, classes).items()
        }

    rng, strata = np.random.default_rng(0), Strata.cut(population.cells)
    runs = [dict(figures(draw_two_arms(strata, Scenario(200), rng), seed)) for seed in range(draws)]
    return {
        (None, None, metric): Performance.of(truth.value, [run[metric] for run in runs])
        for metric, truth in figures(np.arange(len(votes)), 0)
    }


def cases() -> Iterator[Case]:
    def case(name: str, population: Population, scenario: Scenario) -> Case:
        return name, partial(simulate, population, scenario, "two-arm")

    short, long = nq301(), evouna()
    nq = labelled_population(short, "gpt4")
    populations = {"NQ301": nq} | {
        f"EVOUNA {system}": labelled_population(
            replace(long, options=replace(long.options, group=system)), "containment"
        )
        for system in long.data.systems
    }
    for name, population in populations.items():
        for n in (100, 200, 400):
            yield case(f"{name}, n = {n}", population, Scenario(n))

    usual, rng = Scenario(200), np.random.default_rng(0)
    yield case("EVOUNA, by system", labelled_population(long, "containment", "system"), usual)
    rouge = {ROUGE: nq.flags[ROUGE]}
    accurate = slipping(nq.outcomes, 0.02, rng)
    late = replace(nq, flags=rouge | {"accurate": accurate})
    primary = replace(late, cells=assign_cells(nq.flags[ROUGE], accurate))
    yield case("98% accurate later labeler", late, usual)
    yield case("98% accurate primary judge", primary, usual)
    sharp = slipping(nq.outcomes, 0.02, np.random.default_rng(1))
    both = Population(
        assign_cells(sharp, accurate), nq.outcomes, {ROUGE: sharp, "accurate": accurate}
    )
    yield case("98% accurate ROUGE and judge", both, usual)
    hidden = replace(nq, flags=rouge | {"davinci": nq.flags["davinci"], "accurate": accurate})
    yield case(
        "Asked only about the sample", hidden, Scenario(200, only_sample=("davinci", "accurate"))
    )
    judged = replace(nq, flags=rouge | {"gpt4": nq.flags["gpt4"]})
    yield case("Top-up, 100 + 100", judged, Scenario(100, add=100))
    # NQ301 has no refusals, so a fifth of its hallucinations are simulated as such.
    refuses = (nq.outcomes == INCORRECT) & (rng.random(len(nq.outcomes)) < 0.2)
    outcomes = np.where(refuses, REFUSE, nq.outcomes).astype(np.int8)
    yield case("Refusals excluded", replace(judged, outcomes=outcomes, three_classes=True), usual)
    yield "Agreement, NQ301's two", partial(agreement, nq, short.basis.votes[:, :2])
    for slip in (0.0125, 0.1):
        votes = np.column_stack([slipping(nq.outcomes, slip, rng) for _ in range(3)])
        yield f"Agreement, three who slip {slip:.1%}", partial(agreement, nq, votes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=4000)
    parser.add_argument("--only", default="", help="run the cases whose name matches this pattern")
    arguments = parser.parse_args()
    rows = []
    for name, run in cases():
        if not re.search(arguments.only, name):
            continue
        results = run(arguments.draws)
        worst = min(results, key=lambda figure: results[figure].coverage)
        row = {
            "case": name,
            "coverage": results[worst].coverage,
            "worst figure": " - ".join(filter(None, worst[:2])) + f" {worst[2]}",
        }
        for title, figure in (
            ("rate", (None, None, RATE)),
            ("precision", (ROUGE, None, "precision")),
        ):
            if each := results.get(figure):
                row |= {
                    f"{title} bias/SE": each.bias / each.bias_error,
                    f"{title} width": each.width,
                }
        rows.append(row)
        print(columns(pd.DataFrame([row])).splitlines()[1], file=sys.stderr)
    table = pd.DataFrame(rows)
    print(columns(table, coverage="{:.1%}"))
    print(f"Worst coverage: {table['coverage'].min():.3f}")


if __name__ == "__main__":
    main()
