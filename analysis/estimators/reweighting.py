"""Replicates for intervals that hold for new questions like the study's.

In each replicate, a question and all its answers get one exponential weight: Rubin's (1981)
Bayesian bootstrap. A part's total is its weighted size times the weighted shares of its labels.
A doubting label weighs as much as a typical labelled cluster of its part, and adds to its size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from analysis.estimators.clusters import Clusters, slots_of, unsure_share
from analysis.estimators.doubt import Borrowing, Places, Replicates, Shift, affordable
from analysis.estimators.estimate import Floats, Ints
from analysis.estimators.figures import Figure

RowTerms = Callable[[Floats, Ints], Floats]
"""From a figure's terms and each label's category to the rows' mean terms."""


@dataclass(frozen=True, eq=False)
class Weighed:
    """A population under each replicate's weights. Labels that move together make one row."""

    sizes: Floats
    labels: Floats
    """Parts x replicates: the weighted answers, and the weighted labels."""
    starts: Ints
    """Each part's first row, and at the end the number of rows."""
    answers: Floats
    """Rows x replicates: the answers that a row's labels stand for."""
    doubt: Floats
    """Per replicate, the weight of a doubting cluster."""
    borrowing: Borrowing
    terms: RowTerms

    @classmethod
    def of(cls, sizes: Floats, part: Ints, weights: Floats, terms: RowTerms, seed: int) -> Self:
        """`part`, which rises, and `weights` (rows x replicates) are those of the rows."""
        starts = np.searchsorted(part, np.arange(len(sizes) + 1))
        held, labels = np.diff(starts) > 0, np.zeros_like(sizes)
        for each in np.flatnonzero(held):
            rows = weights[starts[each] : starts[each + 1]]
            labels[each] = rows.sum(axis=0)
            rows *= sizes[each] / labels[each]
        rng, unlabelled = np.random.default_rng([seed, 1]), np.flatnonzero(~held)
        doubt = rng.standard_exponential(sizes.shape[1:])
        # A stand-in and a doubting label weigh the same, so the latter's share is uniform.
        doubted = sizes[unlabelled] * rng.random((len(unlabelled), sizes.shape[1]))
        borrowing = Borrowing(unlabelled, sizes[unlabelled] - doubted, doubted)
        return cls(sizes, labels, starts, weights, doubt, borrowing, terms)


class Reweighting(Replicates):
    USUAL = 2_000

    @cached_property
    def places(self) -> Places:
        tally = self.tally
        absent = np.flatnonzero(np.bincount(tally.known, minlength=tally.combinations) == 0)
        size = np.append(tally.size, 0 * absent)
        labels = np.append(np.where(tally.labelled > 0, tally.labelled, 1), 0 * absent)
        heft = np.append(self.typical, np.ones(len(absent)))
        each = (size + heft * self.clusters.voters) / (labels + heft)
        allowed = np.full(len(size), len(tally.size) > 0)
        return Places(np.append(tally.known, absent), each * heft, size - each * labels, allowed)

    @property
    def borrowing(self) -> Borrowing:
        return self.weighed.borrowing

    @property
    def margin(self) -> float:
        """For new questions, only while a part has no label: no replicate doubts all of that."""
        return super().margin if self.clusters.fixed or len(self.borrowing.parts) else 0.0

    @property
    def clusters(self) -> Clusters:
        assert self.tally.clusters
        return self.tally.clusters

    @property
    def typical(self) -> Floats:
        """Per part, the weight of a doubting label."""
        return self.clusters.typical

    @cached_property
    def weighed(self) -> Weighed:
        return _weighed(self.clusters, self.seed, self.replicates)

    def doubted(self, figure: Figure, pull: Floats, categories: Ints) -> list[int]:
        """A new question brings an answer to each of two groups that are compared."""
        if figure.side is None:
            return super().doubted(figure, pull, categories)
        sides = (np.where(figure.side[categories] == each, pull, -np.inf) for each in (True, False))
        return [int(each.argmax()) for each in sides if each.max() > -np.inf]

    def sums(self, terms: Floats) -> tuple[Floats, Shift]:
        weighed, voters = self.weighed, 0 if self.clusters.fixed else self.clusters.voters
        of_rows = weighed.terms(terms, self._categories)

        def shift(part: int, category: int) -> Floats:
            if part >= len(weighed.sizes):
                return terms[:, category, None] * (weighed.doubt * voters)
            rows = slice(weighed.starts[part], weighed.starts[part + 1])
            size, labels = weighed.sizes[part], weighed.labels[part]
            doubt = weighed.doubt * self.typical[part]
            each = (size + doubt * voters) / (labels + doubt)
            before = of_rows[:, rows] @ weighed.answers[rows]
            return np.asarray(
                before * (each * labels / size - 1) + terms[:, category, None] * (each * doubt)
            )

        return of_rows @ weighed.answers, shift

    @cached_property
    def _categories(self) -> Ints:
        return self.tally.categories(self.tally.known[self.clusters.part], self.tally.outcomes)


class Rescaling(Reweighting):
    """Replicates for the units of the study's own answers, which were sampled answer by answer.

    The parts keep their sizes. Their shares vary as the answers' weights make them, times `unsure`.
    """

    @cached_property
    def places(self) -> Places:
        step = self.tally.unsure * self.tally.size * self.typical
        step = step / (self.tally.labelled + self.typical)
        return Places(self.tally.known, step, step, step > 0)

    def doubted(self, figure: Figure, pull: Floats, categories: Ints) -> list[int]:
        return [at for at in super().doubted(figure, pull, categories) if self.places.allowed[at]]

    def sums(self, terms: Floats) -> tuple[Floats, Shift]:
        varying, shift = super().sums(terms)
        sure = self.tally.totals((1 - self.tally.unsure) * self.tally.size)
        return varying + (terms @ sure)[:, None], shift


@lru_cache(maxsize=2)
def _weighed(clusters: Clusters, seed: int, replicates: int) -> Weighed:
    """A row holds a part's labels of one outcome or, where that makes fewer, of one weight.

    Every way of settling the open answers has the same rows, so the last results are kept.
    """
    parts, width = clusters.sizes.shape
    slots, weight = slots_of(clusters.cluster), clusters.weight
    keys = clusters.part * (clusters.alike.max(initial=0) + 1) + clusters.alike
    _, first, row = np.unique(keys, return_index=True, return_inverse=True)
    by_slot = len(first) > width and len(first) > len(np.unique(clusters.part * width + slots))
    if by_slot:
        keys = clusters.part * width + slots
        _, first, row = np.unique(keys, return_index=True, return_inverse=True)
    kept = affordable(replicates, len(first) + 3 * parts)
    random = random_weights(seed, width, replicates)[:, :kept]

    def terms(of_categories: Floats, categories: Ints) -> Floats:
        if not by_slot:
            return of_categories[:, categories[first]]
        return np.array([np.bincount(row, weight * x[categories]) / held for x in of_categories])

    if by_slot:
        held = np.bincount(row, weight)
        sizes, weights = clusters.sizes @ random, held[:, None] * random[slots[first]]
    else:
        table = np.bincount(row * width + slots, weight, len(first) * width).reshape(-1, width)
        sizes, weights = np.split(np.vstack([clusters.sizes, table]) @ random, [parts])
    if clusters.fixed:
        size, labelled = clusters.sizes.sum(axis=1), np.bincount(clusters.part, minlength=parts)
        sizes = np.outer(unsure_share(labelled / size) * size, np.ones(random.shape[1]))
    return Weighed.of(sizes, clusters.part[first], weights, terms, seed)


def random_weights(seed: int, count: int, replicates: int) -> Floats:
    """Clusters x replicates. A cluster has the same weights in every figure."""
    return _exponentials(seed, 1 << max(count - 1, 63).bit_length(), replicates)[:count]


@lru_cache(maxsize=6)
def _exponentials(seed: int, count: int, replicates: int) -> Floats:
    return np.random.default_rng([seed, 0]).standard_exponential((count, replicates))
