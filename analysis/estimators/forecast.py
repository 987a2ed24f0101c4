"""The intervals to expect, if the labels came out exactly at their expected shares."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from analysis.estimators import Estimate, Family, Floats, Ints, Result, ratio
from analysis.estimators.completion import Completion
from analysis.estimators.doubt import Replicates
from analysis.estimators.estimate import TAILS
from analysis.estimators.reweighting import Rescaling, Reweighting, Weighed, random_weights
from analysis.estimators.tally import Tally

_MOST_SHARES = 2_000
_POINTS, _FEW_REPLICATES = 8, 1_000
"""With more parts x outcomes, a part's shares are cut to so many points, and replicates too."""


def expected_estimates(
    unlabelled: Tally,
    family: Family,
    shares: Floats,
    cell: Ints,
    size: Ints,
    labels: Ints,
    shared: float = 0.0,
    design_effect: float = 1.0,
    lots: Floats | None = None,
    tail: float = TAILS[0],
) -> dict[str, Estimate]:
    """`shares` is cells x outcomes; `cell`, `size` and `labels` have one entry per stratum.

    `shared` is the sum of a label's correlations with those of its question's other answers. It
    adds a variance to intervals for new questions that no further label takes away. `design_effect`
    is how many labels are worth one, where an answer's units are labelled together. `lots` has for
    each cell how many of its units a typical answer brings.
    """
    sizes, labelled = np.bincount(cell, size), np.bincount(cell, labels)
    effective = ratio(sizes**2, np.bincount(cell, size**2 / np.maximum(labels, 1)))
    of_cell, few = unlabelled.size / sizes[unlabelled.cell], unlabelled.shares.size <= _MOST_SHARES
    expected = replace(
        unlabelled,
        labelled=labelled[unlabelled.cell] * of_cell,
        effective=effective[unlabelled.cell] * of_cell / design_effect,
        shares=shares[unlabelled.cell] if few else _coarse(shares[unlabelled.cell]),
        borrowed=np.zeros_like(unlabelled.borrowed),
    )
    clusters = expected.clusters
    if clusters and not (clusters.fixed or clusters.few_questions):
        together = shared * clusters.voters / expected.size
        effective = expected.effective / (1 + expected.effective * together)
        expected = replace(expected, effective=effective)
    usual = Reweighting.USUAL if clusters else Completion.USUAL
    number = round((usual if few else _FEW_REPLICATES) * TAILS[0] / tail)
    replicates: Replicates
    if clusters:
        method = _ExpectedOfThese if clusters.fixed else _Expected
        replicates = method(expected, 0, number, tail, 1 if lots is None else lots[expected.cell])
    else:
        replicates = Completion(expected, 0, number, tail)
    result = Result(replicates, family)
    return {metric: result[metric] for metric in result.figures}


def normal_looks(margin: float, expected: list[Estimate], tails: Floats) -> tuple[Floats, Ints]:
    """Rounds whose truth is `margin` over a bar: the side that each shows, or 0, and its last look.

    A look's estimate is normal, and holds the labels of the ones before. `expected` has its bounds
    at the look's tail. They are lopsided on few labels, so the one toward the bar gives its error.
    """
    z = np.array([NormalDist().inv_cdf(1 - tail) for tail in tails])
    errors = [x.value - x.low if margin >= 0 else x.high - x.value for x in expected] / z
    variances = np.minimum.accumulate(errors**2)
    steps = np.random.default_rng(0).normal(size=(20_000, len(errors)))
    steps *= np.sqrt(-np.diff(variances, append=0))
    gaps = margin + np.cumsum(steps[:, ::-1], axis=1)[:, ::-1]
    sides = np.sign(gaps) * (abs(gaps) > z * np.sqrt(variances))
    looks = np.where(sides.any(axis=1), abs(sides).argmax(axis=1), len(errors) - 1)
    return sides[np.arange(len(sides)), looks], looks


@dataclass(frozen=True, eq=False)
class _Expected(Reweighting):
    """The questions are weighed as they stand. The labels to come are `effective` lone ones."""

    lots: Floats | float = 1.0
    """Per part, the labels that come together. A doubting label weighs that much at least."""

    @cached_property
    def typical(self) -> Floats:
        return np.asarray(np.fmax(ratio(self.tally.labelled, self.tally.effective), self.lots))

    @cached_property
    def weighed(self) -> Weighed:
        tally, clusters, rng = self.tally, self.clusters, np.random.default_rng([self.seed, 2])
        part, category, share = tally.entries
        held = tally.labelled[part] > 0
        part, category, share = part[held], category[held], share[held]
        labels, effective = tally.labelled[part, None], tally.effective[part, None]
        drawn = rng.standard_gamma(effective * share[:, None], (len(part), self.replicates))
        if clusters.fixed:
            sizes = np.outer(tally.unsure * tally.size, np.ones(self.replicates))
        else:
            random = random_weights(self.seed, clusters.sizes.shape[1], self.replicates)
            sizes = clusters.sizes @ random
        weights = np.maximum(drawn * labels / effective, 1e-100)
        return Weighed.of(sizes, part, weights, lambda terms, _: terms[:, category], self.seed)


class _ExpectedOfThese(_Expected, Rescaling):
    """The same for the units of the study's own answers."""


def _coarse(shares: Floats) -> Floats:
    """Each row's shares at evenly spaced quantiles, which are staggered from row to row."""
    offsets = (np.arange(len(shares))[:, None] * (np.sqrt(5) - 1) / 2 + 0.5) % 1
    reached = np.floor(np.cumsum(shares, axis=1).round(12) * _POINTS + offsets)
    return np.asarray(np.diff(reached, axis=1, prepend=0) / _POINTS)
