"""Repeated sampling from a fully labelled population, with the sampler and estimator in use."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np

from analysis.estimators import Column, Estimate, Evidence, Family, Floats, Ints, Mask, infer
from analysis.estimators.clusters import too_few
from study.design.allocation import select
from study.design.stopping import TAILS, look_sizes
from study.design.strata import Strata

REPLICATES = 1_000
_DISAGREEMENT_DESIGN_SHARE = 0.75
_ROUNDING = 1e-12

Subject = tuple[str | None, ...]
"""The names that tell one estimand from the others."""


class Estimand(NamedTuple):
    """What `infer` is asked for. The columns hold every answer's true values."""

    family: Family
    columns: Sequence[Column]
    among: Mask | None = None

    def of(self, rows: Ints) -> "Estimand":
        """The estimand in a population that consists of these answers."""
        among = None if self.among is None else self.among[rows]
        return Estimand(self.family, [column.of(rows) for column in self.columns], among)

    def unweighted(self) -> "Estimand":
        return self._replace(columns=[column.as_outcome() for column in self.columns])


Estimands = Mapping[Subject, Estimand]


@dataclass(frozen=True)
class Scenario:
    """How the two-arm sample is drawn: `n` answers, and then `add` more as a top-up."""

    n: int
    add: int = 0
    disagreement_share: float = 0.5
    only_sample: tuple[str, ...] = ()
    """Labelers whose verdicts outside the sample are hidden."""
    questions: int | None = None
    """How many questions a run draws, if it draws them anew; by default, as many as there are."""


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
    """A run that gives no interval counts as a miss."""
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


@dataclass(frozen=True)
class Population:
    """`strata` cover the answers that are inside `evidence`'s cells, in their order.

    With several `voters`, `evidence` holds the answers once for each, and a sample takes one.
    """

    strata: Strata
    evidence: Evidence
    voters: int = 1
    units: Ints | None = None
    """Each unit's answer, rising, if the estimands' columns are of units."""

    def simulate(
        self,
        estimands: Estimands,
        scenario: Scenario,
        design: str,
        runs: int,
        seed: int = 0,
        advance: Callable[[int], None] = lambda _: None,
    ) -> dict[tuple[Subject, str], Performance]:
        """How each metric of each estimand fares over `runs` samples by one of `DESIGNS`.

        For intervals that are to hold for new questions, each run first draws its questions anew,
        and the truth stays that of the whole population.
        """
        rng, results = np.random.default_rng(seed), defaultdict(list)
        census = self._counted(replace(self.evidence, rows=self._members, questions=None))
        truths = dict(_estimates(estimands, census, 0))
        if design != "two-arm":
            estimands = {key: each.unweighted() for key, each in estimands.items()}
        for _ in range(runs):
            population, wanted = self._of_a_run(estimands, scenario, rng)
            drawn = population._counted(population._sample(scenario, design, rng))
            for figure, estimate in _estimates(wanted, drawn, int(rng.integers(2**32))):
                results[figure].append(estimate)
            advance(1)
        return {key: Performance.of(truths[key].value, each) for key, each in results.items()}

    def looks(
        self, estimands: Estimands, scenario: Scenario, rng: np.random.Generator, seed: int
    ) -> Iterator[tuple[int, list[Estimate]]]:
        """One round's answers and estimates at each look, and no estimate at a skipped one."""
        population, wanted = self._of_a_run(estimands, scenario, rng)
        drawn = population._sample(scenario, "two-arm", rng)
        queue = rng.permutation(drawn.rows)
        for size, tail in zip(look_sizes(len(queue)), TAILS, strict=True):
            start = population._counted(replace(drawn, rows=queue[:size], tail=tail))
            found = _estimates(wanted, start, seed, None) if start.in_every_cell else ()
            yield size, [each for _, each in found]

    def _of_a_run(
        self, estimands: Estimands, scenario: Scenario, rng: np.random.Generator
    ) -> tuple["Population", Estimands]:
        if self.evidence.questions is None:
            return self, estimands
        population, rows = self.anew(scenario.questions, rng)
        return population, {key: each.of(rows) for key, each in estimands.items()}

    @cached_property
    def _members(self) -> Ints:
        return np.flatnonzero(self.evidence.cells >= 0)

    def _sample(self, scenario: Scenario, design: str, rng: np.random.Generator) -> Evidence:
        evidence, size = self.evidence, len(self.strata.of)
        # Questions that are drawn anew may have fewer answers than there are to be labels.
        n = min(scenario.n, size)
        scenario = replace(scenario, n=n, add=min(scenario.add, size - n))
        places = DESIGNS[design](self.strata, scenario, rng)
        if self.voters > 1:
            places = places + size * (rng.permutation(len(places)) % self.voters)
        if design != "two-arm":
            evidence = Evidence(np.minimum(evidence.cells, 0), places, questions=evidence.questions)
        return replace(evidence, rows=self._members[places])

    def _counted(self, evidence: Evidence) -> Evidence:
        return evidence if self.units is None else evidence.of_units(self.units)

    def anew(self, count: int | None, rng: np.random.Generator) -> tuple["Population", Ints]:
        """So many questions drawn with replacement, and the rows that their answers or units have.

        Where the questions are too few for an interval, it is the answers that are drawn anew.
        """
        size, questions = len(self.strata.of), self.evidence.questions
        assert questions is not None
        asked = np.unique(questions[self._members[:size]], return_inverse=True)[1]
        if too_few(asked, np.arange(size)):
            places = rng.integers(size, size=size)
            numbers = asked[places]
        else:
            picked = rng.integers(asked.max() + 1, size=count or asked.max() + 1)
            numbers, places = _members_of(picked, asked)
        rows = self._members[(places + size * np.arange(self.voters)[:, None]).ravel()]
        evidence = replace(self.evidence.of(rows), questions=np.tile(numbers, self.voters))
        groups = None if evidence.groups is None else evidence.groups[: len(places)]
        strata = Strata.cut(self.strata.cells, evidence.cells[: len(places)], groups)
        units, rows = (None, rows) if self.units is None else _members_of(rows, self.units)
        return Population(strata, evidence, self.voters, units), rows


def _members_of(picked: Ints, clusters: Ints) -> tuple[Ints, Ints]:
    """For each member of each `picked` cluster: the cluster's place there, and the member's row."""
    sizes = np.bincount(clusters)
    numbers = np.repeat(np.arange(len(picked)), sizes[picked])
    skipped = np.cumsum(sizes)[picked] - np.cumsum(sizes[picked])
    return numbers, np.argsort(clusters, kind="stable")[skipped[numbers] + np.arange(len(numbers))]


def _two_arm(strata: Strata, scenario: Scenario, rng: np.random.Generator) -> Ints:
    order, share = rng.permutation(len(strata.of)), scenario.disagreement_share
    rows, _ = select(strata, order, scenario.n, disagreement_share=share)
    if scenario.add:
        n = scenario.n + scenario.add
        rows, _ = select(strata, order, n, disagreement_share=share, held=rows)
    return rows


def _uniform(strata: Strata, scenario: Scenario, rng: np.random.Generator) -> Ints:
    return rng.choice(len(strata.of), scenario.n + scenario.add, replace=False)


def _disagreement(strata: Strata, scenario: Scenario, rng: np.random.Generator) -> Ints:
    """The usual practice: mostly disagreements, analysed as if they were a random sample."""
    n, disagrees = scenario.n + scenario.add, strata.disagrees[strata.of]
    split, rest = np.flatnonzero(disagrees), np.flatnonzero(~disagrees)
    picked = max(min(round(_DISAGREEMENT_DESIGN_SHARE * n), len(split)), n - len(rest))
    rows = [rng.choice(split, picked, replace=False), rng.choice(rest, n - picked, replace=False)]
    return np.concatenate(rows)


DESIGNS = {"two-arm": _two_arm, "uniform": _uniform, "disagreement": _disagreement}


def _estimates(
    estimands: Estimands, evidence: Evidence, seed: int, replicates: int | None = REPLICATES
) -> Iterator[tuple[tuple[Subject, str], Estimate]]:
    for key, (family, columns, among) in estimands.items():
        result = infer(evidence, family, columns, among, seed=seed, replicates=replicates)
        yield from (((key, metric), result[metric]) for metric in result.figures)


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else nan
