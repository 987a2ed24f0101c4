"""Cuts a population into cells by what the judge and the baseline said, on any scale."""

import numpy as np
from numpy.typing import NDArray

from study.consensus import Said
from study.design.cells import Cell
from study.design.strata import IntArray
from study.scales import Scale

_MOST_BANDS = 5


def cut_cells(
    scale: Scale, rows: IntArray, judge: Said | None, baseline: Said | None
) -> tuple[tuple[Cell, ...], IntArray]:
    """The cells that hold any of `rows`, and each row's place among them.

    A cell is the judge's class or band of grades, split by whether the baseline gives the same.
    With no baseline, it is split at its median score instead.
    """
    if judge is None:
        judge, baseline = baseline, None
    band_of, names = _bands(scale)
    bands = np.full(len(rows), -1) if judge is None else band_of[judge.codes[rows]]
    upper = np.zeros(len(rows), dtype=bool)
    if baseline is not None:
        other = band_of[baseline.codes[rows]]
        upper = (other >= 0) & (other != bands)
    elif judge is not None and not scale.numeric:
        upper = _above_median(judge.scores[rows], bands)
    codes, places = np.unique(2 * bands + (upper & (bands >= 0)), return_inverse=True)

    def cell(code: int) -> Cell:
        band, half = divmod(code, 2)
        name = "all" if judge is None else "no-verdict"
        if band >= 0 and baseline is not None:
            name = f"{names[band]}-{'disputed' if half else 'agreed'}"
        elif band >= 0 and {2 * band, 2 * band + 1} <= set(codes):
            name = f"{names[band]}-{'high' if half else 'low'}-score"
        elif band >= 0:
            name = names[band]
        disagrees = bool(half) and baseline is not None
        spread = 0.5 if disagrees else 0.3
        return Cell(name, None, None, spread, band, disagrees, one_in=4 * len(codes), least=2)

    return tuple(map(cell, codes.tolist())), places


def _bands(scale: Scale) -> tuple[IntArray, list[str]]:
    """Each code's band, and the bands' names. The two negative codes are in none."""
    options = scale.options
    count = min(len(options), _MOST_BANDS) if scale.numeric else len(options)
    members = np.array_split(np.arange(len(options)), count)
    ends = (dict.fromkeys((options[each[0]].name, options[each[-1]].name)) for each in members)
    band_of = np.repeat(np.arange(count), [len(each) for each in members])
    return np.append(band_of, [-1, -1]), ["..".join(each) for each in ends]


def _above_median(scores: NDArray[np.float64], bands: IntArray) -> NDArray[np.bool_]:
    above = np.zeros(len(scores), dtype=bool)
    for band in np.unique(bands[~np.isnan(scores)]):
        above |= (bands == band) & (scores > np.nanmedian(scores[bands == band]))
    return above
