"""The cells that a sample is stratified by. A study stores its own list of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Cell:
    """The answers on which the judge and the baseline say the same things."""

    name: str
    judge: int | None
    """The judge's flag here. This and the next are None in all but the cells of flags."""
    baseline: int | None
    spread: float
    """The standard deviation of a label that allocation assumes, so that it never reads labels."""
    side: int = 0
    """Cells of one side stand in for a small one of them that has no label."""
    disagrees: bool = False
    one_in: int | None = 10
    """The cell gets at least one in so many of all labels."""
    least: int = 1
    wave: int = 0

    def floor(self, budget: int) -> int:
        return max(self.least, budget // self.one_in if self.one_in else 0)


def flag_cells(baseline: str) -> tuple[Cell, ...]:
    """The cells of two labelers' flags, in the order in which `assign_flag_cells` numbers them."""
    return (
        Cell("neither", 0, 0, spread=0.2),
        Cell(f"{baseline}-only", 0, 1, spread=0.4, side=1, disagrees=True),
        Cell("judge-only", 1, 0, spread=0.5, disagrees=True),
        Cell("both", 1, 1, spread=0.4, side=1),
        Cell(f"{baseline}-passes-no-verdict", None, 0, spread=0.2, one_in=None),
        Cell(f"{baseline}-flags-no-verdict", None, 1, spread=0.4, side=1, one_in=None),
        Cell(f"{baseline}-passes", None, 0, spread=0.2),
        Cell(f"{baseline}-flags", None, 1, spread=0.4, side=1),
    )


def assign_flag_cells(
    baseline: NDArray[np.int8], judge: NDArray[np.int8] | None
) -> NDArray[np.int64]:
    """Each answer's cell, from codes that are 0 to pass, above to flag and below for no verdict."""
    pair = 3 if judge is None else np.where(judge < 0, 2, judge > 0)
    return np.asarray(2 * pair + (baseline > 0), dtype=np.int64)
