"""The cells that a sample is stratified by: does ROUGE flag an answer, and does the judge?"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Cell(IntEnum):
    """The values are stored in studies. The lowest bit is ROUGE's flag."""

    NEITHER = 0
    ROUGE_ONLY = 1
    JUDGE_ONLY = 2
    BOTH = 3
    ROUGE_PASSES_NO_VERDICT = 4
    ROUGE_FLAGS_NO_VERDICT = 5
    ROUGE_PASSES = 6
    ROUGE_FLAGS = 7

    @property
    def title(self) -> str:
        return self.name.lower().replace("_", "-")


DISAGREEMENTS = (Cell.ROUGE_ONLY, Cell.JUDGE_ONLY)
NO_VERDICT = (Cell.ROUGE_PASSES_NO_VERDICT, Cell.ROUGE_FLAGS_NO_VERDICT)
# Per cell: 1 flagged, 0 passed, -1 no verdict.
FLAGGED_BY_ROUGE = np.array([0, 1, 0, 1, 0, 1, 0, 1], dtype=np.int8)
FLAGGED_BY_JUDGE = np.array([0, 0, 1, 1, -1, -1, -1, -1], dtype=np.int8)


def assign_cells(rouge: NDArray[np.int8], judge: NDArray[np.int8] | None) -> NDArray[np.int64]:
    """Cells from grade codes (0 correct, 1 incorrect, 2 refuse, negative for no verdict)."""
    side = (rouge > 0).astype(np.int64)
    if judge is None:
        return side + Cell.ROUGE_PASSES
    return side + np.where(judge < 0, Cell.ROUGE_PASSES_NO_VERDICT, (judge > 0) * Cell.JUDGE_ONLY)
