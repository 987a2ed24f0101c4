"""Bradley-Terry ratings from weighted battles, with intervals by the doubting label.

System i beats j with odds of 10 ** ((r_i - r_j) / 400), and a tie is half a win. The ratings are
fitted again under each replicate's weights. A doubting battle then moves them by one Newton step,
damped so that it is exact between two systems.
"""

from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np

from analysis.estimators.clusters import slots_of
from analysis.estimators.estimate import Estimate, Floats, Ints, Mask, ratio
from analysis.estimators.figures import UNBOUNDED
from analysis.estimators.reweighting import random_weights

POINTS, MEAN = 400 / np.log(10), 1000.0
_REPLICATES, _MOST_STEPS = 1_000, 100


@dataclass(frozen=True, eq=False)
class Battles:
    """Each array has an entry for each battle."""

    first: Ints
    second: Ints
    """The two systems, numbered from 0."""
    worth: Floats
    """What the first won: 1, one half or 0. NaN is an open battle."""
    weight: Floats
    cluster: Ints
    unsure: Floats
    """How fully its random weight applies: 1 for new questions, and 0 in a census."""

    def among(self, systems: Mask) -> "Battles":
        """The battles between these systems, which are numbered anew."""
        keep, number = systems[self.first] & systems[self.second], np.cumsum(systems) - 1
        rest = (each[keep] for each in astuple(self)[2:])
        return Battles(number[self.first[keep]], number[self.second[keep]], *rest)

    def connected(self, systems: int) -> Mask:
        """The systems that chains of settled battles connect, if they are over half of those."""
        met, settled = np.zeros((systems, systems), dtype=bool), ~np.isnan(self.worth)
        met[self.first[settled], self.second[settled]] = True
        reached, fought = _reached(met | met.T), (met | met.T).any(axis=1)
        largest: Mask = reached[reached.sum(axis=1).argmax()] & fought
        return largest & bool(2 * largest.sum() > fought.sum())


@dataclass(frozen=True, eq=False)
class Ratings:
    """The figures of `systems`. Ratings and ranks need them all to be connected."""

    battles: Battles
    systems: int
    seed: int = 0

    def rating(self, system: int) -> Estimate:
        replicates = self._doubted(system)[..., system]
        return _estimate(self._strengths[0, system], replicates, POINTS, MEAN)

    def rank(self, system: int) -> Estimate:
        """Another system may pass it by its own doubting battle, or by one between the two."""
        strengths, inverse = self._fitted
        leads, chances = strengths - strengths[:, [system]], _chances(strengths[0])[system]
        variances = inverse[1:].diagonal(axis1=1, axis2=2)
        reach = (variances + variances[:, [system]] - 2 * inverse[1:, system]) * self._doubt[
            :, None
        ]
        lifted, sunk = (each - each[:, [system]] for each in self._doubted(system))
        lifted = np.minimum(lifted, leads[1:] - np.log1p(reach * (1 - chances)))
        sunk = np.maximum(sunk, leads[1:] + np.log1p(reach * chances))
        value, *replicates = (1.0 + (x > 1e-9).sum(axis=-1) for x in (leads[0], lifted, sunk))
        return _estimate(value, np.array(replicates))

    def win_rate(self, system: int) -> Estimate:
        wins, losses = self._wins[:, system].sum(axis=1), self._wins[:, :, system].sum(axis=1)
        more = self._doubt + self._open[system].sum()
        replicates = ratio([wins[1:] + more, wins[1:]], wins[1:] + losses[1:] + more)
        return _estimate(ratio(wins[0], wins[0] + losses[0]), replicates)

    def excess(self, system: int, other: "Ratings") -> Estimate:
        """A system's rating in `other` minus this one, under the same weights."""
        theirs = other._strengths[:, system]
        replicates = theirs[1:] - self._doubted(system)[..., system]
        return _estimate(theirs[0] - self._strengths[0, system], replicates, POINTS)

    @cached_property
    def bounded(self) -> bool:
        """Whether the likelihood has a maximum: no group of systems won all its battles."""
        return bool(_reached(self._wins[0] > 0).all())

    @cached_property
    def _wins(self) -> Floats:
        """(1 + replicates) x winner x loser. The first has the weights as they are."""
        battles, size, slots = self.battles, self.systems, slots_of(self.battles.cluster)
        width = int(slots.max(initial=0)) + 1
        pairs = np.r_[battles.first * size + battles.second, battles.second * size + battles.first]
        won = np.nan_to_num(np.r_[battles.worth, 1 - battles.worth]) * np.tile(battles.weight, 2)
        places, varying = pairs * width + np.tile(slots, 2), won * np.tile(battles.unsure, 2)
        table = np.bincount(places, varying, size**2 * width).reshape(-1, width)
        changes = table @ (random_weights(self.seed, width, _REPLICATES) - 1)
        wins = np.bincount(pairs, won, size**2) + np.vstack([np.zeros(size**2), changes.T])
        return np.asarray(wins.reshape(-1, size, size).clip(0))

    @cached_property
    def _open(self) -> Floats:
        """Systems x systems: the weight of their open battles."""
        battles, found = self.battles, np.zeros((self.systems, self.systems))
        np.add.at(found, (battles.first, battles.second), battles.weight * np.isnan(battles.worth))
        return np.asarray(found + found.T)

    @cached_property
    def _doubt(self) -> Floats:
        """Per replicate, the weight of a doubting battle: that of a typical cluster of a system."""
        battles = self.battles
        keys = np.tile(battles.cluster, 2) * self.systems + np.r_[battles.first, battles.second]
        places, weights = np.unique(keys, return_inverse=True)[1], np.tile(battles.weight, 2)
        held, unsure = (np.bincount(places, weights * x) for x in (1, np.tile(battles.unsure, 2)))
        rng = np.random.default_rng([self.seed, 1])
        return rng.standard_exponential(_REPLICATES) * float(ratio(held @ unsure, held.sum()))

    @cached_property
    def _fitted(self) -> tuple[Floats, Floats]:
        wins = self._wins
        if not self.bounded:
            # Each system gets about one tie, spread over its opponents. Its weight is random too,
            # or else it would be all that ends the interval of a system that never lost.
            met = wins[0] + wins[0].T > 0
            tie = met * self.battles.weight.mean() / (2 * met.sum(axis=1).mean())
            varied = np.random.default_rng([self.seed, 2]).standard_exponential(_REPLICATES)
            wins = wins + tie * np.r_[1, varied][:, None, None]
        start = _fit(wins[:1], np.zeros((1, self.systems)))[0]
        return _fit(wins, start.repeat(len(wins), axis=0))

    @property
    def _strengths(self) -> Floats:
        return self._fitted[0]

    def _doubted(self, system: int) -> Floats:
        """2 x replicates x systems: the strengths after the battle that lifts, or sinks, one most.

        All its open battles go the same way.
        """
        strengths, inverse = self._fitted
        chances = _chances(strengths[0])[system]
        reach = inverse[0, system, system] - inverse[0, system]
        found = []
        for surprise in (1 - chances, -chances):
            added = np.tile(self._open[system], (_REPLICATES, 1))
            added[:, np.abs(surprise * reach).argmax()] += self._doubt
            pull = -added * surprise
            pull[:, system] -= pull.sum(axis=1)
            step = (inverse[1:] @ pull[..., None])[..., 0]
            # m more wins on top of w raise the log odds by log(1 + m / w), and Newton says m / w.
            gap = np.maximum(np.ptp(step, axis=1, keepdims=True), 1e-12)
            found.append(strengths[1:] + step * np.log1p(gap) / gap)
        return np.array(found)


def _fit(wins: Floats, strengths: Floats) -> tuple[Floats, Floats]:
    """Batched Newton steps to log strengths with a mean of zero, and the inverse Hessians."""
    battles, size = wins + wins.transpose(0, 2, 1), wins.shape[1]
    for _ in range(_MOST_STEPS):
        chances = _chances(strengths)
        links = battles * chances * (1 - chances)
        # The constant fixes the mean, which the battles leave free.
        inverse = np.linalg.inv(links.sum(axis=2)[..., None] * np.eye(size) - links + 1)
        step = (inverse @ (wins - battles * chances).sum(axis=2)[..., None])[..., 0]
        longest = np.abs(step).max(axis=1, keepdims=True)
        strengths = strengths + step / np.maximum(longest, 1)
        if longest[0] < 1e-9 and longest.max() < 0.01:
            break
    return strengths, inverse


def _chances(strengths: Floats) -> Floats:
    """.. x systems x systems: the chance that the first beats the second."""
    return np.asarray(1 / (1 + np.exp(strengths[..., None, :] - strengths[..., None])))


def _reached(edges: Mask) -> Mask:
    """Systems x systems: whether a chain of edges leads from the first to the second."""
    reached = edges | np.eye(len(edges), dtype=bool)
    for _ in range(len(edges).bit_length()):
        reached = reached @ reached
    return reached


def _estimate(value: Floats, replicates: Floats, unit: float = 1, zero: float = 0) -> Estimate:
    value, replicates = (np.round(zero + unit * each, 6) for each in (value, replicates))
    return Estimate.from_replicates(float(value), replicates.ravel(), 0.0, UNBOUNDED)
