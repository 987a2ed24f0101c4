"""Counts per cell: all that the estimators need to know about a population and its labels."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from analysis.estimators.estimate import Codes, Floats, Ints, Mask, ratio
from study.cells import Cell

SMALL_CELL = 0.01
"""A cell below this share of the population need not hold up the estimate."""


@dataclass(frozen=True)
class Evidence:
    """A population, and what is known about the answers that annotators looked at."""

    cells: Ints
    """Each answer's cell, or -1 outside the population."""
    rows: Ints
    """The answers looked at: within each stratum, a simple random sample."""
    outcomes: Codes
    """Their consensus as grade codes; negative while an answer is open."""
    groups: Ints | None = None
    """Each answer's group, if the sample was also stratified by group."""
    sample: Ints | None = None
    """The whole sample, where that is more than `rows`."""
    small_cell: float = SMALL_CELL

    @property
    def sampled(self) -> Ints:
        return self.rows if self.sample is None else self.sample

    def only(self, keep: Mask) -> "Evidence":
        """The same population with fewer answers looked at."""
        return replace(
            self, rows=self.rows[keep], outcomes=self.outcomes[keep], sample=self.sampled
        )

    def strata(self) -> Ints:
        """Each answer's stratum, or a negative number outside the population."""
        return self.cells if self.groups is None else self.cells * self.width + self.groups

    def weights(self) -> Floats:
        """For each of `rows`, how many answers it stands for."""
        strata = self.strata()
        own = strata[self.rows]
        return np.asarray(np.bincount(strata[strata >= 0])[own] / np.bincount(own)[own])

    @property
    def width(self) -> int:
        return 1 if self.groups is None else int(self.groups.max()) + 1


@dataclass(frozen=True)
class Tally:
    """One entry per sub-cell: a cell's share of one part of the population."""

    cell: Ints
    part: Ints
    size: Ints
    labelled: Ints
    effective: Floats
    """The number of equally weighted labels that would be as precise as these."""
    open: Ints
    shares: Floats
    """Sub-cells x classes. A sub-cell without a label has a stand-in's, or NaN."""
    borrowed: Mask
    """Some of the sub-cell has no label, and takes the shares of its cell."""
    empty: Mask
    """The sub-cell's whole cell has no label."""

    @property
    def withheld(self) -> bool:
        return bool(np.isnan(self.shares).any())

    @property
    def margin(self) -> float:
        """One answer's share, by which intervals are widened unless every answer is labelled."""
        return 1 / self.size.sum() if (self.labelled < self.size).any() else 0.0

    @property
    def seen(self) -> Floats:
        """The shares among the labels themselves: zero where there are none."""
        return np.where(self.labelled[:, None] > 0, self.shares, 0.0)

    def resolving_open_as(self, category: int) -> "Tally":
        """The tally if every open answer fell in one class."""
        labelled = self.labelled + self.open
        counts = self.seen * self.labelled[:, None]
        counts[:, category] += self.open
        efficiency = np.where(self.labelled > 0, ratio(self.effective, self.labelled), 1.0)
        return replace(
            self,
            labelled=labelled,
            effective=efficiency * labelled,
            open=0 * self.open,
            shares=np.where(labelled[:, None] > 0, ratio(counts, labelled[:, None]), self.shares),
        )


def tally(evidence: Evidence, parts: Ints, categories: Ints | None = None, width: int = 3) -> Tally:
    """Count labels per cell and part.

    `parts` numbers each answer's part from 0, and is negative for answers that the figure leaves
    out. `categories` classifies `evidence.rows` into `width` classes; by default it is their
    outcomes. Groups are merged: each keeps its own weight, and `effective` pays for that.
    """
    classes = evidence.outcomes if categories is None else categories
    # The last part gathers what is left out, since its labels still inform their cell's shares.
    rest = max(int(parts.max(initial=0)), 0) + 1
    shape = (len(Cell), rest + 1, evidence.width)
    inside = evidence.cells >= 0
    piece = (evidence.cells * shape[1] + np.where(parts < 0, rest, parts)) * shape[2]
    if evidence.groups is not None:
        piece += evidence.groups
    size = _count(piece[inside], shape)
    looked, resolved = piece[evidence.rows], classes >= 0
    counts = _count(looked[resolved] * width + classes[resolved], (*shape, width))
    labelled = counts.sum(axis=3)

    cell_shares = _pooled(counts.sum(axis=1), size.sum(axis=1))
    cell_size = size.sum(axis=(1, 2))
    empty = labelled.sum(axis=(1, 2)) == 0
    for h in np.flatnonzero(empty & (cell_size > 0)):
        side = ~empty & (np.arange(len(Cell)) % 2 == h % 2)
        if side.any() and cell_size[h] < evidence.small_cell * cell_size.sum():
            cell_shares[h] = np.average(cell_shares[side], axis=0, weights=cell_size[side])

    cell, part = np.nonzero(size[:, :rest].sum(axis=2))
    size, counts, labelled = size[cell, part], counts[cell, part], labelled[cell, part]
    reached = np.where(labelled > 0, size, 0).astype(np.float64)
    variance = (reached**2 / np.maximum(labelled, 1)).sum(axis=1)
    return Tally(
        cell=cell,
        part=part,
        size=size.sum(axis=1),
        labelled=labelled.sum(axis=1),
        effective=reached.sum(axis=1) ** 2 / np.where(variance > 0, variance, 1),
        open=_count(looked[~resolved], shape)[cell, part].sum(axis=1),
        shares=np.where(labelled.any(axis=1)[:, None], _pooled(counts, size), cell_shares[cell]),
        borrowed=((size > 0) & (labelled == 0)).any(axis=1) & ~empty[cell],
        empty=empty[cell],
    )


def _count(codes: Ints, shape: tuple[int, ...]) -> Ints:
    return np.bincount(codes, minlength=prod(shape)).reshape(shape)


def _pooled(counts: Ints, size: Ints) -> Floats:
    """Class shares from (.., groups, classes) counts, each group weighted by its size."""
    totals = (counts * (size / np.maximum(counts.sum(axis=-1), 1))[..., None]).sum(axis=-2)
    return ratio(totals, totals.sum(axis=-1, keepdims=True))
