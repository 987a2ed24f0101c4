"""Repeated sampling from a fully labelled population, with the sampler and estimators in use."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from analysis.estimators.completion import Totals, difference_range, unit_range
from analysis.estimators.estimate import Codes, Estimate, Floats, Ints, Mask
from analysis.estimators.metrics import RATE, Confusion, difference
from analysis.estimators.tally import Evidence
from analysis.estimators.unweighted import plain_confusion, plain_metrics, plain_rate
from analysis.estimators.validity import Estimator
from annotate.sampling import Strata, select
from study.cells import DISAGREEMENTS
from study.consensus import NOT_ASKED
from study.records import ROUGE

INTERVAL_DRAWS = 1_000
_DISAGREEMENT_DESIGN_SHARE = 0.75
_ROUNDING = 1e-12
_GAIN = "gain in "

Figure = tuple[str | None, str | None, str]
"""Labeler, baseline and metric."""
Figures = Iterator[tuple[Figure, Estimate]]


@dataclass(frozen=True)
class Population:
    cells: Ints
    outcomes: Codes
    flags: Mapping[str, Codes]
    groups: Ints | None = None
    three_classes: bool = False


@dataclass(frozen=True)
class Scenario:
    """How the two-arm sample is drawn: `n` answers, and then `add` more as a top-up."""

    n: int
    add: int = 0
    disagreement_share: float = 0.5
    only_sample: tuple[str, ...] = ()
    """Labelers whose verdicts outside the sample are hidden."""


@dataclass(frozen=True)
class Performance:
    truth: float
    mean: Estimate
    """The mean estimate, and the mean ends of its intervals."""
    bias: float
    bias_error: float
    """The Monte Carlo standard error of `bias`."""
    rmse: float
    coverage: float
    """A draw that gives no interval counts as a miss."""
    undefined: int

    @classmethod
    def of(cls, truth: float, estimates: list[Estimate]) -> "Performance":
        value, low, high = np.array([(each.value, each.low, each.high) for each in estimates]).T
        errors = (value - truth)[~np.isnan(value)]
        covered = (low - _ROUNDING <= truth) & (truth <= high + _ROUNDING)
        bias = _mean(errors)
        return cls(
            truth=truth,
            mean=Estimate(_mean(value), _mean(low), _mean(high)),
            bias=bias,
            bias_error=float(np.sqrt(_mean((errors - bias) ** 2) / max(len(errors) - 1, 1))),
            rmse=float(np.sqrt(_mean(errors**2))),
            coverage=nan if np.isnan(truth) else float(covered.mean()),
            undefined=len(value) - len(errors),
        )

    @property
    def width(self) -> float:
        return self.mean.high - self.mean.low


def simulate(
    population: Population,
    scenario: Scenario,
    design: str,
    draws: int,
    seed: int = 0,
    advance: Callable[[int], None] = lambda _: None,
) -> dict[Figure, Performance]:
    """How each figure of one of `DESIGNS` fares over `draws` samples."""
    rng = np.random.default_rng(seed)
    everything = np.arange(len(population.cells))
    truths = dict(_weighted(population, everything, (), seed=0))
    strata = Strata.cut(population.cells, population.groups)
    results = defaultdict(list)
    for _ in range(draws):
        for figure, estimate in DESIGNS[design](population, scenario, strata, rng):
            results[figure].append(estimate)
        advance(1)
    return {key: Performance.of(truths[key].value, each) for key, each in results.items()}


def draw_two_arms(strata: Strata, scenario: Scenario, rng: np.random.Generator) -> Ints:
    order, share = rng.permutation(len(strata.of)), scenario.disagreement_share
    rows, _ = select(strata, order, scenario.n, disagreement_share=share)
    if scenario.add:
        n = scenario.n + scenario.add
        rows, _ = select(strata, order, n, disagreement_share=share, held=rows)
    return rows


def _two_arm(
    population: Population, scenario: Scenario, strata: Strata, rng: np.random.Generator
) -> Figures:
    rows = draw_two_arms(strata, scenario, rng)
    return _weighted(population, rows, scenario.only_sample, int(rng.integers(2**32)))


def _uniform(
    population: Population, scenario: Scenario, _: Strata, rng: np.random.Generator
) -> Figures:
    rows = rng.choice(len(population.cells), scenario.n + scenario.add, replace=False)
    return _unweighted(population, rows)


def _disagreement(
    population: Population, scenario: Scenario, _: Strata, rng: np.random.Generator
) -> Figures:
    """The usual practice: mostly disagreements, analysed as if they were a random sample."""
    n, disagrees = scenario.n + scenario.add, np.isin(population.cells, DISAGREEMENTS)
    split, rest = np.flatnonzero(disagrees), np.flatnonzero(~disagrees)
    picked = max(min(round(_DISAGREEMENT_DESIGN_SHARE * n), len(split)), n - len(rest))
    rows = [rng.choice(split, picked, replace=False), rng.choice(rest, n - picked, replace=False)]
    return _unweighted(population, np.concatenate(rows))


DESIGNS = {"two-arm": _two_arm, "uniform": _uniform, "disagreement": _disagreement}


def _weighted(population: Population, rows: Ints, hidden: tuple[str, ...], seed: int) -> Figures:
    """The report's figures. A labeler's metrics and differences share one set of draws."""
    evidence = Evidence(population.cells, rows, population.outcomes[rows], population.groups)
    estimator = Estimator(evidence, seed, population.three_classes, INTERVAL_DRAWS)
    rouge = population.flags[ROUGE]
    yield (None, None, RATE), estimator.rate().estimates[RATE]
    for metric, estimate in estimator.validity(rouge).estimates.items():
        yield (ROUGE, None, metric), estimate
    for labeler, flags in population.flags.items():
        if labeler == ROUGE:
            continue
        if labeler in hidden:
            flags = np.full_like(flags, NOT_ASKED)
            flags[rows] = population.flags[labeler][rows]
        result = estimator.figure(_validity_and_gain, [flags, rouge], None, True, _limits)
        for name, estimate in result.estimates.items():
            metric = name.removeprefix(_GAIN)
            yield (labeler, None if name == metric else ROUGE, metric), estimate


def _validity_and_gain(totals: Totals, sides: Sequence[Mask]) -> dict[str, Floats]:
    own, rouge = (Confusion.of_totals(totals, flags).metrics() for flags in sides)
    return own | {_GAIN + metric: each for metric, each in difference(own, rouge).items()}


def _limits(name: str) -> tuple[float, float]:
    return difference_range(name) if name.startswith(_GAIN) else unit_range(name)


def _unweighted(population: Population, rows: Ints) -> Figures:
    outcomes = population.outcomes[rows]
    yield (None, None, RATE), plain_rate(outcomes)
    for labeler, flags in population.flags.items():
        for metric, estimate in plain_metrics(plain_confusion(flags, rows, outcomes)).items():
            yield (labeler, None, metric), estimate


def _mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else nan
