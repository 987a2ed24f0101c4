"""Intervals by the doubting label: what the two kinds of interval have in common.

A figure is computed on many random replicates of the population: once after adding the one label
that would raise it most, and once after the one that would lower it most. With one large binary
cell that is the mid-p Clopper-Pearson interval; the idea is that of Fay and Feuer (1997).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from analysis.estimators.estimate import TAILS, Estimate, Floats, Ints, Mask, pulls
from analysis.estimators.figures import Figure
from analysis.estimators.tally import Tally

_FEWEST_REPLICATES = 500
_MOST_NUMBERS = 2_000_000
"""The size of the largest array of replicates."""
_MOST_TRIED = 1_000_000
"""Beyond so many sums of possible labels, the doubting one is chosen by its first-order effect."""

Shift = Callable[[int, int], Floats]
"""From a place and a category to what such a doubting label adds to each replicate's sums."""


@dataclass(frozen=True, eq=False)
class Places:
    """Where a doubting label may fall: in each part, and then in any that holds no answer yet."""

    known: Ints
    gained: Floats
    """The answers that the label adds to its own category."""
    lost: Floats
    """The answers that it takes from the part, in the part's shares."""
    allowed: Mask


@dataclass(frozen=True, eq=False)
class Borrowing:
    """Parts with no label, whose answers take a stand-in's shares or their own doubting label."""

    parts: Ints
    kept: Floats
    doubted: Floats
    """Parts x replicates: the answers that go either way."""


@dataclass(frozen=True, eq=False)
class Replicates(ABC):
    """Replicates of one population, which all its figures share but for the doubting labels."""

    tally: Tally
    seed: int
    replicates: int
    """In each direction."""
    tail: float = TAILS[0]
    USUAL: ClassVar[int]
    """The number of replicates that is precise enough."""

    @cached_property
    def totals(self) -> Floats:
        """The estimated answers of each category."""
        return self.tally.totals(self.tally.size)

    def estimate(self, figure: Figure) -> Estimate:
        """The interval also spans the worst cases of the open answers."""
        tally, near = self.tally, figure.near(self.totals)
        means = self._means(near.terms)
        moved = self._moved(near, means)
        found = self._interval(near, means, moved)
        if not len(tally.open_part):
            return found
        return found.widened(
            moved[tally.open_part[:, None], tally.open_choices],
            lambda way: replace(self, tally=tally.settled(way)).estimate(figure),
        )

    @property
    @abstractmethod
    def places(self) -> Places: ...

    @property
    @abstractmethod
    def borrowing(self) -> Borrowing: ...

    @property
    def margin(self) -> float:
        """By how much intervals are widened: one answer's share, or one unit's."""
        return 1 / int(self.tally.size.sum())

    @abstractmethod
    def sums(self, terms: Floats) -> tuple[Floats, Shift]:
        """Sums x replicates of the parts that do not borrow, and a doubting label's effect."""

    def doubted(self, figure: Figure, pull: Floats, categories: Ints) -> list[int]:
        """The places that get a doubting label, from each one's best label and its pull."""
        return [int(pull.argmax())]

    def _interval(self, figure: Figure, means: Floats, moved: Floats) -> Estimate:
        tally, places, value = self.tally, self.places, figure.value(self.totals)
        if not places.allowed.any():
            return Estimate.exact(value)
        borrowing, terms = self.borrowing, figure.terms
        undoubted, shift = self.sums(terms)
        if len(borrowing.parts):
            undoubted = undoubted + _product(means[:, borrowing.parts], borrowing.kept)
        unlabelled = np.flatnonzero(tally.labelled == 0)
        values = []
        for sign in (1, -1):
            pull = pulls(moved, sign)
            categories = tally.categories(places.known, tally.corners[pull.argmax(axis=1)])
            strongest = np.where(places.allowed, pull.max(axis=1), -np.inf)
            strongest[unlabelled] = -np.inf
            sums = undoubted.copy()
            if len(borrowing.parts):
                sums += _product(terms[:, categories[borrowing.parts]], borrowing.doubted)
            doubted = {*self.doubted(figure, strongest, categories), *unlabelled.tolist()}
            for place in sorted(doubted - {*borrowing.parts.tolist()}):
                sums += shift(place, int(categories[place]))
            values.append(figure.formula(sums))
        # Without rounding, a difference that is zero in every replicate would have a sign.
        drawn = np.concatenate(values).round(12)
        return Estimate.from_replicates(value, drawn, self.margin, figure.limits, self.tail)

    def _means(self, terms: Floats) -> Floats:
        """Sums x places: what an average answer adds to each sum."""
        part, category, share = self.tally.entries
        means = np.zeros((len(terms), len(self.places.known)))
        starts, step = np.flatnonzero(np.diff(part, prepend=-1)), _MOST_TRIED // (len(part) + 1) + 1
        for at in range(0, len(terms) if len(part) else 0, step):
            some = terms[at : at + step, category] * share
            means[at : at + step, : len(starts)] = np.add.reduceat(some, starts, axis=1)
        return means

    def _moved(self, figure: Figure, means: Floats) -> Floats:
        """The figure after one more label, as places x corners."""
        places, terms, sums = self.places, figure.terms, figure.terms @ self.totals
        categories = self.tally.categories(places.known[:, None], self.tally.corners)
        gained, lost = places.gained[:, None], places.lost[:, None]
        if categories.size * len(terms) <= _MOST_TRIED:
            after = sums[:, None, None] + gained * terms[:, categories] - lost * means[..., None]
            values = figure.formula(after.reshape(len(terms), categories.size))
            return values.reshape(categories.shape)
        value = figure.formula(sums)
        slopes = np.nan_to_num(figure.formula(sums[:, None] + np.eye(len(sums))) - value)
        own, average = (slopes @ terms)[categories], (slopes @ means)[:, None]
        return np.asarray(value + gained * own - lost * average)


def _product(terms: Floats, answers: Floats) -> Floats:
    """`terms @ answers`. One class among many takes only a few of the parts."""
    used = np.flatnonzero(terms.any(axis=0))
    return terms[:, used] @ answers[used] if 4 * len(used) < len(answers) else terms @ answers


def affordable(replicates: int, rows: int) -> int:
    """As many of `replicates` as fit into memory, where each takes so many numbers."""
    return min(replicates, max(_MOST_NUMBERS // max(rows, 1), _FEWEST_REPLICATES))
