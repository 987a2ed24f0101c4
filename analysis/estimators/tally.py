"""Counts by part and outcome: all that the interval method needs of a population and its labels.

A part is a cell, split by the columns that are known for every answer. An outcome is what labelling
reveals. A kind is one combination of known values and one outcome, and figures weigh kinds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from analysis.estimators.estimate import Floats, Ints, Mask, ratio
from analysis.estimators.evidence import OPEN, Column, Evidence


@dataclass(frozen=True, eq=False)
class Tally:
    """The arrays from `cell` to `empty` have one entry per part."""

    cell: Ints
    known: Ints
    """The part's combination of known values, numbered from 0."""
    size: Ints
    labelled: Floats
    effective: Floats
    """The number of equally weighted, independent labels that would be as precise as these."""
    shares: Floats
    """Parts x outcomes. A part without a label has a stand-in's, or NaN."""
    borrowed: Ints
    """How many answers lie where no label does, and take the shares of others."""
    empty: Mask
    """The part's whole cell has no label."""
    empty_cells: list[str]
    values: list[Floats]
    """Per column, the value of each kind."""
    counts: Floats
    """The labels of each kind."""
    corners: Ints
    """The outcomes that a doubting label may have."""
    open_part: Ints
    """Each open answer's part."""
    open_choices: Ints
    """Open answers x the places in `corners` that each might yet take."""

    @property
    def withheld(self) -> bool:
        return bool(np.isnan(self.shares).any())

    @property
    def margin(self) -> float:
        """One answer's share, by which intervals are widened unless every answer is labelled."""
        return 1 / int(self.size.sum()) if (self.labelled < self.size).any() else 0.0

    @cached_property
    def guess(self) -> Floats:
        """`shares`, and even ones where there are none."""
        even = np.zeros(self.shares.shape[1])
        even[self.corners] = 1 / len(self.corners)
        return np.where(np.isnan(self.shares), even, self.shares)

    def totals(self, answers: Floats | Ints) -> Floats:
        """Totals by kind, if so many answers of each part had its shares."""
        totals = np.zeros((self.known.max(initial=-1) + 1, self.shares.shape[1]))
        np.add.at(totals, self.known, self.guess * answers[:, None])
        return totals.ravel()

    def settled(self, choices: Ints) -> "Tally":
        """The tally if each open answer took one of its choices."""
        outcomes = self.corners[self.open_choices[np.arange(len(choices)), choices]]
        counts = self.guess * self.labelled[:, None]
        np.add.at(counts, (self.open_part, outcomes), 1)
        labelled = self.labelled + np.bincount(self.open_part, minlength=len(self.size))
        efficiency = np.where(self.labelled > 0, ratio(self.effective, self.labelled), 1.0)
        return replace(
            self,
            labelled=labelled,
            effective=efficiency * labelled,
            shares=np.where(labelled[:, None] > 0, ratio(counts, labelled[:, None]), self.shares),
            open_part=self.open_part[:0],
            open_choices=self.open_choices[:0],
        )


def tally(evidence: Evidence, columns: Sequence[Column], among: Mask | None = None) -> Tally:
    """Count the labels of the answers `among` the population.

    Groups are merged: each keeps its own weight, and `effective` pays for that.
    """
    known = [column for column in columns if not column.revealed]
    revealed = [column for column in columns if column.revealed]
    rows = evidence.rows
    for column in revealed:
        rows = column.reached(rows)
    outcomes = _Outcomes(revealed, rows)

    # The last combination gathers what is left out, whose labels still inform their cell's shares.
    rest = prod(len(column.levels) for column in known)
    shape = (len(evidence.sizes), rest + 1, evidence.width)
    piece = (evidence.cells * shape[1] + _combinations(known, among, rest)) * shape[2]
    if evidence.groups is not None:
        piece += evidence.groups
    size = _count(piece[evidence.cells >= 0], shape) * evidence.voters
    looked = piece[rows[~outcomes.open]] * outcomes.count + outcomes.seen
    counts = _count(looked, (*shape, outcomes.count))

    reached = counts.sum(axis=(1, 2, 3)) > 0
    of_cells = _pooled(counts.sum(axis=1), size.sum(axis=1))
    of_cells = evidence.stand_ins(reached) @ np.where(reached[:, None], of_cells, 0.0)

    cell, combination = np.nonzero(size[:, :rest].sum(axis=2))
    size, counts = size[cell, combination], counts[cell, combination]
    labelled = counts.sum(axis=2)
    spoken_for = np.where(labelled > 0, size, 0.0)
    variance = (spoken_for**2 / np.maximum(labelled, 1)).sum(axis=1) * evidence.design_effect
    present, places = np.unique(combination, return_inverse=True)
    by_kind = np.zeros((len(present), outcomes.count))
    np.add.at(by_kind, places, counts.sum(axis=1))
    part_of = np.full(prod(shape[:2]), -1)
    part_of[cell * shape[1] + combination] = np.arange(len(cell))
    open_part = part_of[piece[rows[outcomes.open]] // shape[2]]
    return Tally(
        cell=cell,
        known=places,
        size=size.sum(axis=1),
        labelled=labelled.sum(axis=1, dtype=np.float64),
        effective=spoken_for.sum(axis=1) ** 2 / np.where(variance > 0, variance, 1),
        shares=np.where(labelled.any(axis=1)[:, None], _pooled(counts, size), of_cells[cell]),
        borrowed=np.where(labelled > 0, 0, size).sum(axis=1),
        empty=~reached[cell],
        empty_cells=[name for at, name in enumerate(evidence.names) if at in cell[~reached[cell]]],
        values=_kinds(columns, present, outcomes.numbers),
        counts=by_kind.ravel(),
        corners=outcomes.corners,
        open_part=open_part[open_part >= 0],
        open_choices=outcomes.choices[open_part >= 0],
    )


class _Outcomes:
    """The outcomes that were seen on `rows` or that a doubting label may have, numbered from 0."""

    def __init__(self, columns: Sequence[Column], rows: Ints) -> None:
        sizes = [len(column.levels) for column in columns]
        strides = np.array([prod(sizes[at + 1 :]) for at in range(len(sizes))])
        codes = np.column_stack([column.codes[rows] for column in columns])
        ends = (range(len(c.levels)) if c.corners is None else c.corners for c in columns)
        grid = np.array(list(product(*ends)))
        self.open = (codes == OPEN).any(axis=1)
        # An open answer keeps the rest of its outcome, such as a flag asked for on the sample.
        choices = np.where(codes[self.open, None] == OPEN, grid, codes[self.open, None]) @ strides
        corners = np.union1d(grid @ strides, choices)
        seen = codes[~self.open] @ strides
        self.numbers = np.union1d(corners, seen)
        self.count = len(self.numbers)
        self.seen, self.corners = (np.searchsorted(self.numbers, x) for x in (seen, corners))
        self.choices = np.searchsorted(corners, choices)


def _combinations(columns: Sequence[Column], among: Mask | None, rest: int) -> Ints:
    """Each answer's known values as one number, or `rest` if it is left out."""
    numbers = np.zeros((), dtype=np.int64)
    inside = np.ones((), dtype=bool) if among is None else among
    for column in columns:
        numbers = numbers * len(column.levels) + column.codes
        inside = inside & (column.codes >= 0)
    return np.where(inside, numbers, rest)


def _kinds(columns: Sequence[Column], combinations: Ints, outcomes: Ints) -> list[Floats]:
    numbers = [np.repeat(combinations, len(outcomes)), np.tile(outcomes, len(combinations))]
    values = []
    for column in reversed(columns):
        numbers[column.revealed], codes = np.divmod(numbers[column.revealed], len(column.levels))
        values.append(column.levels[codes])
    return values[::-1]


def _count(codes: Ints, shape: tuple[int, ...]) -> Ints:
    return np.bincount(codes, minlength=prod(shape)).reshape(shape)


def _pooled(counts: Ints, size: Ints) -> Floats:
    """Shares from (.., groups, outcomes) counts, each group weighted by its size."""
    totals = (counts * (size / np.maximum(counts.sum(axis=-1), 1))[..., None]).sum(axis=-2)
    return ratio(totals, totals.sum(axis=-1, keepdims=True))
