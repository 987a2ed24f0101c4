"""How many answers each sampled one stands for, while some may still lack a label."""

from dataclasses import dataclass

import numpy as np

from analysis.estimators import Evidence
from analysis.estimators.estimate import Floats
from study.cells import Cell


@dataclass(frozen=True)
class Sampled:
    """The sampled answers that a view rests on, and how many answers each stands for."""

    evidence: Evidence
    weights: Floats
    notes: list[str]
    withheld: str | None


def weigh(evidence: Evidence) -> Sampled:
    """Design weights, raised to stand also for strata and small cells that have no label."""
    weights, own = evidence.weights(), evidence.cells[evidence.rows]
    sizes = np.bincount(evidence.cells[evidence.cells >= 0], minlength=len(Cell))
    reached = np.bincount(own, weights, len(Cell))
    notes = []
    if ((reached > 0) & (reached < sizes - 0.5)).any():
        notes.append("part of a cell has no label, and the rest of that cell stands in")
    weights = weights * sizes[own] / reached[own]
    for code in np.flatnonzero((sizes > 0) & (reached == 0)).tolist():
        side, title = own % 2 == code % 2, Cell(code).title
        if not side.any() or sizes[code] >= evidence.small_cell * sizes.sum():
            return Sampled(evidence, weights, [], f"withheld while the cell {title} has no label")
        weights[side] *= 1 + sizes[code] / weights[side].sum()
        notes.append(f"the cell {title} has no label, and its ROUGE side stands in")
    return Sampled(evidence, weights, notes, None)
