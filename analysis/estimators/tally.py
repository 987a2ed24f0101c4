"""Counts by part and outcome: all that the interval method needs of a population and its labels.

A part is a cell, split by the columns that are known for every answer. An outcome is what labelling
reveals. A category is one combination of known values and one outcome. A figure is a function of
the answers in each category.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from analysis.estimators.clusters import Clusters, clusters_of, unsure_share
from analysis.estimators.estimate import Floats, Ints, Mask, ratio
from analysis.estimators.evidence import OPEN, Column, Evidence

_MOST_COMBINATIONS = 256
"""Among more combinations of known values, one that holds no answer would add no doubt."""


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
    """Per column, the value of each category."""
    counts: Floats
    """The labels of each category."""
    corners: Ints
    """The outcomes that a doubting label may have."""
    open_part: Ints
    """Each open answer's part."""
    open_choices: Ints
    """Open answers x the places in `corners` that each might yet take."""
    outcomes: Ints
    """Each label's outcome."""
    clusters: Clusters | None
    """How the answers and labels lie in questions, if intervals are to hold for new ones."""

    @property
    def withheld(self) -> bool:
        return bool(np.isnan(self.shares).any())

    @property
    def complete(self) -> bool:
        """Whether every answer is labelled."""
        return not (self.labelled < self.size).any()

    @cached_property
    def unsure(self) -> Floats:
        return unsure_share(self.labelled / self.size)

    @property
    def combinations(self) -> int:
        """The number of combinations of known values among the categories."""
        return len(self.counts) // int(self.shares.shape[1])

    @cached_property
    def guess(self) -> Floats:
        """`shares`, and even ones where there are none."""
        even = np.zeros(self.shares.shape[1])
        even[self.corners] = 1 / len(self.corners)
        return np.where(np.isnan(self.shares), even, self.shares)

    def totals(self, answers: Floats | Ints) -> Floats:
        """Totals by category, if so many answers of each part had its shares."""
        part, category, share = self.entries
        return np.bincount(category, share * answers[part], len(self.counts)).astype(np.float64)

    @cached_property
    def entries(self) -> tuple[Ints, Ints, Floats]:
        """The part, the category and the share of each entry of `guess` that is not zero."""
        part, outcome = self.guess.nonzero()
        return part, self.categories(self.known[part], outcome), self.guess[part, outcome]

    def categories(self, known: Ints, outcomes: Ints) -> Ints:
        return known * int(self.shares.shape[1]) + outcomes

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
            outcomes=np.append(self.outcomes, outcomes),
            clusters=self.clusters and self.clusters.settled,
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
    outcomes, parts = _Outcomes(revealed, rows), _Partition(evidence, known, among)
    seen, opened = rows[~outcomes.open], rows[outcomes.open]
    cell, number = parts.cell, len(parts.cell)

    def by_group(of: Ints, count: int) -> tuple[Ints, Ints]:
        """The answers (count x groups) and the labels (count x groups x outcomes)."""
        places = of if evidence.groups is None else of * evidence.width + evidence.groups
        shape = (count, evidence.width, outcomes.count)
        labels = _count(places[seen] * outcomes.count + outcomes.seen, shape)
        return _count(places, shape[:2]) * evidence.voters, labels

    # Labels on answers that the figure leaves out still inform their cell's shares.
    in_cells, of_cells = (x[1:] for x in by_group(evidence.cells + 1, len(evidence.sizes) + 1))
    reached: Mask = of_cells.sum(axis=(1, 2)) > 0
    stand_ins = evidence.stand_ins(reached) @ np.nan_to_num(_pooled(of_cells, in_cells))

    size, counts = (each[:-1] for each in by_group(parts.of, number + 1))
    labelled = counts.sum(axis=2)
    spoken_for = np.where(labelled > 0, size, 0.0)
    variance = (spoken_for**2 / np.maximum(labelled, 1)).sum(axis=1) * evidence.design_effect
    inside, open_inside = parts.of[seen] < number, parts.of[opened] < number
    labels, given, opened = seen[inside], outcomes.seen[inside], opened[open_inside]
    categories = parts.known[parts.of[labels]] * outcomes.count + given
    return Tally(
        cell=cell,
        known=parts.known,
        size=size.sum(axis=1),
        labelled=labelled.sum(axis=1, dtype=np.float64),
        effective=spoken_for.sum(axis=1) ** 2 / np.where(variance > 0, variance, 1),
        shares=np.where(labelled.any(axis=1)[:, None], _pooled(counts, size), stand_ins[cell]),
        borrowed=np.where(labelled > 0, 0, size).sum(axis=1),
        empty=~reached[cell],
        empty_cells=[name for at, name in enumerate(evidence.names) if at in cell[~reached[cell]]],
        values=_categories(columns, parts.combinations, outcomes.numbers),
        counts=_count(categories, (len(parts.combinations) * outcomes.count,)).astype(np.float64),
        corners=outcomes.corners,
        open_part=parts.of[opened],
        open_choices=outcomes.choices[open_inside],
        outcomes=given,
        clusters=clusters_of(evidence, parts.of, ratio(size, labelled), labels, given, opened),
    )


class _Partition:
    """The pairs of a cell and a combination of known values that hold answers, numbered from 0."""

    def __init__(self, evidence: Evidence, columns: Sequence[Column], among: Mask | None) -> None:
        # The last combination gathers what is left out, and the first cell what is outside.
        rest = prod(len(column.levels) for column in columns)
        shape = (len(evidence.sizes) + 1, rest + 1)
        pairs = (evidence.cells + 1) * shape[1] + _combinations(columns, among, rest)
        self.cell, combination = _count(pairs, shape)[1:, :rest].nonzero()
        numbers = np.full(shape, len(self.cell))
        numbers[self.cell + 1, combination] = np.arange(len(self.cell))
        self.of: Ints = numbers.ravel()[pairs]
        """Each answer's part. One that is in none has the number after the last."""
        # A new question may bring a combination that no answer has yet.
        every = evidence.questions is not None and rest <= _MOST_COMBINATIONS
        self.combinations = np.arange(rest) if every else np.unique(combination)
        self.known = np.searchsorted(self.combinations, combination)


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


def _categories(columns: Sequence[Column], combinations: Ints, outcomes: Ints) -> list[Floats]:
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
