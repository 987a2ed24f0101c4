"""A population cut into strata, and the weight of an answer that is drawn from one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from study.design.cells import Cell
from study.errors import UserError

IntArray = NDArray[np.int64]


@dataclass(frozen=True)
class Strata:
    """A population's cells, or with groups, each cell's part of each group."""

    cells: Sequence[Cell]
    of: IntArray
    """Each answer's stratum."""
    cell: IntArray
    """Each stratum's place in `cells`."""
    size: IntArray

    @classmethod
    def cut(
        cls, cells: Sequence[Cell], places: IntArray, groups: IntArray | None = None
    ) -> "Strata":
        """`places` gives each answer's cell, and `groups` its group, both numbered from 0."""
        width = 1 if groups is None else int(groups.max()) + 1
        codes, of, size = np.unique(
            places if groups is None else places * width + groups,
            return_inverse=True,
            return_counts=True,
        )
        return cls(cells, of, codes // width, size)

    @property
    def disagrees(self) -> NDArray[np.bool_]:
        """Per stratum, whether the judge and the baseline differ in it."""
        return np.array([cell.disagrees for cell in self.cells])[self.cell]

    @property
    def least_budget(self) -> int:
        """The smallest whose stratified arm can reach every stratum."""
        return min(2 * len(self.size), len(self.of))

    def count(self, rows: IntArray) -> IntArray:
        return np.bincount(self.of[rows], minlength=len(self.size))

    def weights(self, rows: IntArray) -> NDArray[np.float64]:
        """For each of the drawn `rows`, how many answers it stands for: N_h / n_h."""
        return np.asarray(self.size[self.of[rows]] / self.count(rows)[self.of[rows]])

    def check_budget(self, n: int) -> None:
        size = len(self.of)
        if n > size:
            raise UserError(
                f"A budget of {n:,} is larger than the population of {size:,} answers. "
                f"Use --n {size} to label every answer, or a smaller number."
            )
        if n < self.least_budget:
            raise UserError(
                f"A budget of {n:,} is too small to reach all {len(self.size)} cells. "
                f"Use --n {self.least_budget} or more."
            )
