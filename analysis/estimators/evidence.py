"""What an estimate rests on: a stratified population, its sample, and what is known of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.estimators.estimate import TAILS, Floats, Ints, Mask, ratio

OPEN, UNSEEN = -1, -2


@dataclass(frozen=True, eq=False)
class Column:
    """One value per answer, such as a labeler's flag, a consensus or a pattern of votes."""

    codes: NDArray[np.signedinteger[Any]]
    """Each answer's place in `levels`. A negative code leaves the answer out of the figure.

    In a revealed column, OPEN is an answer that was looked at without result, and UNSEEN one that
    was not looked at.
    """
    levels: Floats
    """What figures are given for each code. NaN leaves the answer out of them."""
    revealed: bool = False
    """Whether values count on the sample alone, as part of the outcome. Others split the cells."""
    corners: Ints | None = None
    """The codes that a doubting label may have; by default, all."""

    @classmethod
    def of_flags(cls, flags: NDArray[Any], *, revealed: bool = False) -> "Column":
        """From 1 for a flag, 0 for a pass, and a negative number for neither."""
        return cls(flags.astype(np.int8), np.array([0.0, 1.0]), revealed)

    @classmethod
    def of_values(cls, values: Floats, missing: NDArray[Any], ends: Floats) -> "Column":
        """From numbers between `ends`, and the negative code to give each NaN."""
        levels = np.union1d(values[~np.isnan(values)], ends)
        codes = np.where(np.isnan(values), missing, np.searchsorted(levels, values))
        return cls(codes, levels, corners=np.searchsorted(levels, ends))

    def as_outcome(self, seen: Mask | bool = True) -> "Column":
        """These values as revealed ones, on the answers `seen`. Having none is the last level."""
        if self.revealed:
            return self
        codes = np.where(seen, np.where(self.codes < 0, len(self.levels), self.codes), UNSEEN)
        corners = np.arange(len(self.levels)) if self.corners is None else self.corners
        return Column(codes, np.append(self.levels, np.nan), True, corners)

    def of(self, rows: Ints) -> "Column":
        """The column of a population that consists of these answers."""
        return replace(self, codes=self.codes[rows])

    def reached(self, rows: Ints) -> Ints:
        """Those of `rows` that count: in a revealed column, the ones that were looked at."""
        return rows[self.codes[rows] >= OPEN] if self.revealed else rows


@dataclass(frozen=True, eq=False)
class Evidence:
    """A population, and the answers that were looked at."""

    cells: Ints
    """Each answer's cell, numbered from 0, or -1 outside the population."""
    rows: Ints
    """The answers looked at: within each stratum, a simple random sample."""
    groups: Ints | None = None
    """Each answer's group, if the sample was also stratified by group."""
    sides: Ints | None = None
    """Per cell, a number. A small cell with no label takes the shares of those with the same."""
    small_cell: float = 0.01
    """The share of the population below which a cell is small."""
    design_effect: float = 1.0
    """How many labels are worth one independent label."""
    names: Sequence[str] = ()
    """The cells' names, for saying which have no label."""
    voters: int = 1
    """If an outcome is the vote of one of several people, the population holds all their votes."""
    questions: Ints | None = None
    """Each answer's question, numbered from 0, if intervals are to hold for new questions."""
    answers: Ints | None = None
    """Where each entry of these arrays is a unit, its answer. Units are sampled by the answer."""
    tail: float = TAILS[0]
    """The chance with which the truth may lie beyond each end of an interval."""

    def only(self, keep: Mask) -> "Evidence":
        """The same population with fewer answers looked at."""
        return replace(self, rows=self.rows[keep])

    def of(self, rows: Ints) -> "Evidence":
        """A population that consists of these answers, none of which has been looked at."""
        groups, questions = (x if x is None else x[rows] for x in (self.groups, self.questions))
        cells = self.cells[rows]
        return replace(self, cells=cells, rows=rows[:0], groups=groups, questions=questions)

    def of_units(self, answers: Ints) -> "Evidence":
        """The same population and sample as units, given each unit's answer."""
        rows = np.flatnonzero(np.isin(answers, self.rows))
        return replace(self.of(answers), rows=rows, answers=answers)

    @cached_property
    def sizes(self) -> Ints:
        """The answers per cell."""
        return np.bincount(self.cells + 1, minlength=2)[1:]

    @property
    def in_every_cell(self) -> bool:
        """Whether each cell that holds answers has one that was looked at, or else a stand-in."""
        return bool(len(self.rows)) and not np.isnan(self.weights()).any()

    @cached_property
    def width(self) -> int:
        """The number of groups."""
        return 1 if self.groups is None else int(self.groups.max()) + 1

    @cached_property
    def strata(self) -> Ints:
        """Each answer's stratum, or a negative number outside the population."""
        return self.cells if self.groups is None else self.cells * self.width + self.groups

    def by_stratum(self) -> tuple[Ints, Ints]:
        """Each stratum's answers, and how many of them were looked at."""
        size = np.bincount(self.strata[self.strata >= 0])
        return size, np.bincount(self.strata[self.rows], minlength=len(size))

    def stand_ins(self, reached: Mask) -> Floats:
        """Per cell, the mix of `reached` cells whose labels speak for it; NaN where none may."""
        mix = np.where(reached[:, None], np.eye(len(reached)), np.nan)
        if self.sides is not None:
            sides, small = self.sides[: len(reached)], self.small_cell * self.sizes.sum()
            for cell in np.flatnonzero(~reached & (self.sizes < small)):
                peers = reached & (sides == sides[cell])
                weights = self.sizes * (peers if peers.any() or self.small_cell < 1 else reached)
                mix[cell] = ratio(weights, weights.sum())
        return mix

    def weights(self) -> Floats:
        """How many answers each of `rows` stands for; NaN while a cell has nobody to stand in."""
        cells, strata = self.cells[self.rows], self.strata[self.rows]
        size, drawn = self.by_stratum()
        own = size[strata] / drawn[strata]
        reached = np.bincount(cells, own, len(self.sizes))
        held = self.sizes > 0
        spoken_for = self.sizes[held] @ self.stand_ins(reached > 0)[held]
        return np.asarray(own * spoken_for[cells] / reached[cells])

    def follows_sample(self, judged: Mask) -> bool:
        """Whether `rows` are judged more fully than the rest of their strata, beyond chance.

        This is the one-sided Cochran-Mantel-Haenszel test, at about the 1% level.
        """
        inside = self.cells >= 0
        if judged[inside].all():
            return False
        size, drawn = self.by_stratum()
        share = np.bincount(self.strata[inside], judged[inside]) / np.maximum(size, 1)
        variance = drawn * share * (1 - share) * (size - drawn) / np.maximum(size - 1, 1)
        excess = judged[self.rows].sum() - drawn @ share
        return bool(excess - 0.5 > 2.33 * np.sqrt(variance.sum()))

    def clustering(self, clusters: Ints) -> float:
        """The design effect if `rows` share clusters beyond chance, and 1 if they do not.

        It takes the answers of a cluster to be alike, which is the worst case (Kish, 1965).
        """
        inside = self.cells >= 0
        size, drawn = self.by_stratum()
        chances = (drawn / np.maximum(size, 1))[self.strata[inside]]
        expected = ((np.bincount(clusters[inside], chances) ** 2).sum() - chances @ chances) / 2
        taken = np.bincount(clusters[self.rows])
        excess = taken @ (taken - 1) / 2 - expected
        return 1 + 2 * excess / len(self.rows) if excess > 4 * np.sqrt(abs(expected)) + 2 else 1.0
