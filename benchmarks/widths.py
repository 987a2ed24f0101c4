"""Interval widths on NQ301: the two-arm design beside uniform sampling and ppi-python.

    python benchmarks/widths.py [--draws 1000]

Both peers read the same uniform samples, and PPI++ uses GPT-4's verdicts as its predictions.
Neither corrects for the finite population, so a third peer does. The last word is how many times as
many labels uniform sampling needs for the two-arm design's width on ROUGE's precision.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from ppi_py import ppi_mean_ci

from analysis.estimators import RATE, Estimate
from analysis.estimators.estimate import Floats, Ints
from analysis.estimators.unweighted import wilson
from analysis.planning.simulating import estimands, labelled_population
from analysis.planning.simulation import Performance, Scenario
from analysis.render.terminal import columns
from benchmarks.labelled_data import nq301
from study import Design
from study.records import ROUGE

BUDGET = 200
Method = Callable[[Floats, Floats, Ints], Estimate]
"""From the truth, the judge's flags and the sampled rows to the truth's mean."""


def uniform(truth: Floats, _: Floats, rows: Ints) -> Estimate:
    return wilson(truth[rows].sum(), len(rows))


def uniform_finite(truth: Floats, _: Floats, rows: Ints) -> Estimate:
    gain = 1 / (1 - len(rows) / len(truth))
    return wilson(truth[rows].sum() * gain, len(rows) * gain)


def ppi(truth: Floats, judge: Floats, rows: Ints) -> Estimate:
    low, high = np.ravel(ppi_mean_ci(truth[rows], judge[rows], np.delete(judge, rows), alpha=0.05))
    return Estimate((low + high) / 2, low, high)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    draws = parser.parse_args().draws
    context = nq301()
    truth, rouge, gpt4 = (
        context.gold.outcomes.astype(np.float64),
        context.encoded.flags[ROUGE],
        context.encoded.flags["gpt4"],
    )
    judge = np.where(gpt4 < 0, rouge, gpt4).astype(np.float64)
    context = replace(context, options=replace(context.options, describe="answers"))
    population = labelled_population(context, Design(judge="gpt4"))
    ours = population.simulate(estimands(context), Scenario(BUDGET), "two-arm", draws)

    def peer(method: Method, among: np.ndarray, n: int, repeats: int) -> Performance:
        rng, inside = np.random.default_rng(0), (truth[among], judge[among])
        samples = ((rng.permutation(len(truth)) < n)[among] for _ in range(repeats))
        estimates = [method(*inside, np.flatnonzero(sample)) for sample in samples]
        return Performance.of(float(truth[among].mean()), estimates)

    rows: list[tuple[str, str, float, float, int | None]] = []
    for title, among, result in (
        ("ROUGE's precision", rouge > 0, ours[(ROUGE, None, "validity", None), "precision"]),
        ("hallucination rate", rouge >= 0, ours[(None, None, "population", None, "0"), RATE]),
    ):
        rows.append((title, "two-arm", result.coverage, result.width, BUDGET))
        for name, method in (
            ("uniform, Wilson", uniform),
            ("uniform, Wilson, finite population", uniform_finite),
            ("uniform, PPI++", ppi),
        ):
            same = peer(method, among, BUDGET, draws)
            budgets = range(BUDGET, len(truth), 10)
            enough = (n for n in budgets if peer(method, among, n, 100).width <= result.width)
            rows.append((title, name, same.coverage, same.width, next(enough, None)))
    table = pd.DataFrame(rows, columns=["figure", "design", "coverage", "width", "labels needed"])
    print(columns(table, coverage="{:.1%}"))
    print(
        f"Labels that uniform sampling needs, over ours: {table['labels needed'][1] / BUDGET:.2f}"
    )


if __name__ == "__main__":
    main()
