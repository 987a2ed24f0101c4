"""Replicates for intervals that describe the study's own answers.

Each part's shares are drawn from the Dirichlet distribution of its labels, and its unlabelled
answers are completed multinomially. With every answer labelled, nothing is left to draw.
"""

from functools import cached_property, lru_cache

import numpy as np

from analysis.estimators.doubt import Borrowing, Places, Replicates, Shift, affordable
from analysis.estimators.estimate import Floats, Ints

_MOST_UNLABELLED = 64
"""Of more parts with no label, the doubting labels outweigh the chance in the stand-ins' shares."""


class Completion(Replicates):
    USUAL = 4_000

    @cached_property
    def places(self) -> Places:
        step = self._left / (self._weight + 1)
        return Places(self.tally.known, step, step, self._left > 0)

    @cached_property
    def borrowing(self) -> Borrowing:
        parts, rng = self._borrowing_parts, np.random.default_rng(self.seed)
        left = self._left[parts, None].astype(np.float64)
        doubted = np.floor(rng.random((len(parts), self._replicates)) * (left + 1))
        return Borrowing(parts, left - doubted, doubted)

    def sums(self, terms: Floats) -> tuple[Floats, Shift]:
        def shift(part: int, category: int) -> Floats:
            before, after = (self._completed(part, doubt) for doubt in (None, category))
            return terms[:, after[0]] @ after[1] - terms[:, before[0]] @ before[1]

        labelled, (categories, counts) = self.tally.totals(self.tally.labelled), self._undoubted
        return (terms @ labelled)[:, None] + terms[:, categories] @ counts, shift

    @cached_property
    def _left(self) -> Ints:
        return np.rint(self.tally.size - self.tally.labelled).astype(np.int64)

    @cached_property
    def _weight(self) -> Floats:
        """A part with no label has its stand-in's shares, with the weight of one label."""
        return np.where(self.tally.labelled > 0, self.tally.effective, 1.0)

    @cached_property
    def _borrowing_parts(self) -> Ints:
        unlabelled = np.flatnonzero(self.tally.labelled == 0)
        return unlabelled if len(unlabelled) > _MOST_UNLABELLED else unlabelled[:0]

    @cached_property
    def _drawn_parts(self) -> Ints:
        return np.setdiff1d(np.flatnonzero(self._left), self._borrowing_parts)

    @cached_property
    def _replicates(self) -> int:
        entries = int(np.count_nonzero(self.tally.guess[self._drawn_parts]))
        return affordable(self.replicates, entries + len(self._borrowing_parts))

    @cached_property
    def _undoubted(self) -> tuple[Ints, Floats]:
        drawn = [self._completed(part, None) for part in self._drawn_parts.tolist()]
        none = (self._left[:0], np.zeros((0, self._replicates)))
        categories, counts = zip(none, *drawn, strict=True)
        return np.concatenate(categories), np.concatenate(counts)

    def _completed(self, part: int, doubt: int | None) -> tuple[Ints, Floats]:
        """The categories of a part's unlabelled answers, and each one's count by replicate."""
        shape = self.tally.guess[part] * self._weight[part]
        if doubt is not None:
            shape[doubt % len(shape)] += 1
        outcomes = shape.nonzero()[0]
        labels, left = tuple(shape[outcomes].tolist()), int(self._left[part])
        counts = _complete(labels, left, self._replicates, self.seed, part)
        return self.tally.categories(self.tally.known[part], outcomes), counts


@lru_cache(maxsize=256)
def _complete(
    labels: tuple[float, ...], left: int, replicates: int, seed: int, part: int
) -> Floats:
    """Outcomes x replicates counts of `left` answers.

    Each part has a stream of its own, so a figure's interval is the same in every table.
    """
    if len(labels) == 1 or not left:
        return np.broadcast_to(float(left), (len(labels), replicates))
    rng = np.random.default_rng([seed, part])
    gammas = rng.standard_gamma(labels, size=(replicates, len(labels)))
    counts = rng.multinomial(left, gammas / gammas.sum(axis=1, keepdims=True))
    return counts.T.astype(np.float64, order="C")
