"""Cuts a population into cells by what the judge and the baseline said, on any scale."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from study.consensus import Said
from study.design.cells import Cell
from study.design.strata import IntArray
from study.errors import UserError
from study.records import Design
from study.scales import MOST_OPTIONS, Scale
from study.task import Task

_MOST_BANDS = 5
_SHARES = ["none-flagged", "under-half-flagged", "half-or-more-flagged"]


def declared_cells(task: Task) -> tuple[Cell, ...]:
    """Those of the task file's table `cells`, in its order."""
    return tuple(
        Cell(
            name,
            each["spread"],
            side=int(each["baseline"] == "flags"),
            disagrees={each["judge"], each["baseline"]} == {"passes", "flags"},
            one_in=None if each["judge"] == "no verdict" else 10,
        )
        for name, each in task.declaration.get("cells", {}).items()
    )


def cut_cells(
    task: Task, design: Design, rows: IntArray, said: Mapping[str, Said]
) -> tuple[tuple[Cell, ...], IntArray]:
    """The cells of `rows`, and each row's place among them.

    Beside its own baseline, a task may declare them. Otherwise a cell is the judge's class or band
    of grades, split by whether the baseline gives the same, or with none, at its median score.
    Where units are flagged, their share stands for the class.
    """
    scale = task.criterion(design.criterion).scale
    judge, baseline = (said.get(name or "") for name in (design.judge, design.baseline))
    if task.baseline and design.baseline == task.baseline:
        if missing := len(rows) if baseline is None else (baseline.codes[rows] < 0).sum():
            raise UserError(
                f"{task.baseline} has not labelled {missing:,} answers, and the cells need it. "
                f"Run `labelaudit label STUDY --with {task.baseline}` first."
            )
        if cells := declared_cells(task):
            places = np.zeros(len(rows), dtype=np.int64)
            by_judge, by_baseline = _calls(scale, judge, rows), _calls(scale, baseline, rows)
            for place, each in enumerate(task.declaration["cells"].values()):
                places[by_judge[each["judge"]] & by_baseline[each["baseline"]]] = place
            return cells, places
    if judge is None:
        judge, baseline = baseline, None
    bands, names = (np.full(len(rows), -1), []) if judge is None else _bands(scale, judge, rows)
    upper = np.zeros(len(rows), dtype=bool)
    if baseline is not None:
        other = _bands(scale, baseline, rows)[0]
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
        return Cell(name, spread, band, disagrees, one_in=4 * len(codes), least=2)

    return tuple(map(cell, codes.tolist())), places


def split_by_verdict(
    scale: Scale, cells: tuple[Cell, ...], places: IntArray, said: Said
) -> tuple[tuple[Cell, ...], IntArray]:
    """Finer cells, none of which holds two verdicts, and each row's place among them.

    Grades that take too many values to be sampled one by one are cut at each half grade.
    """
    low = high = np.nan_to_num(said.positions, nan=np.inf)
    if len(np.unique(low[said.codes >= 0])) > MOST_OPTIONS:
        low, high = np.floor(2 * low) / 2, np.ceil(2 * high) / 2
    flagged = scale.flags(said.deciding) == 1
    keys = np.column_stack([places, low.round(9), high.round(9), flagged])
    keys, finer = np.unique(keys, axis=0, return_inverse=True)

    def cell(place: float, low: float, high: float, flagged: float) -> Cell:
        whole, pieces = cells[int(place)], keys[keys[:, 0] == place]
        if len(pieces) == 1:
            return whole
        if np.isinf(low):
            name = "no-verdict"
        elif scale.numeric:
            name = f"{low:g}" if low == high else f"{low:g}..{high:g}"
        else:
            name = scale.options[int(low)].name
        name += "-flagged" * bool(flagged and not pieces[:, 3].all())
        one_in = whole.one_in and whole.one_in * len(pieces)
        return replace(whole, name=f"{whole.name}/{name}", one_in=one_in)

    return tuple(cell(*each) for each in keys), finer.ravel()


def _calls(scale: Scale, said: Said | None, rows: IntArray) -> dict[str, NDArray[np.bool_]]:
    """For each word that a declared cell can use of a labeler, the rows of which it is true."""
    flags = scale.flags(said.positions[rows]) if said else np.full(len(rows), -1.0)
    return {
        "passes": flags == 0,
        "flags": flags == 1,
        "no verdict": np.isnan(flags),
        "absent": flags < 0,
    }


def _bands(scale: Scale, said: Said, rows: IntArray) -> tuple[IntArray, list[str]]:
    """Each row's band, or -1 for no verdict, and the bands' names."""
    if said.of_units and scale.failure:
        share = said.of_units.flagged[rows]
        return np.select([share == 0, share < 0.5, share >= 0.5], [0, 1, 2], -1), _SHARES
    options = scale.options
    count = min(len(options), _MOST_BANDS) if scale.numeric else len(options)
    members = np.array_split(np.arange(len(options)), count)
    ends = (dict.fromkeys((options[each[0]].name, options[each[-1]].name)) for each in members)
    band_of = np.repeat(np.arange(count), [len(each) for each in members])
    return np.append(band_of, [-1, -1])[said.codes[rows]], ["..".join(each) for each in ends]


def _above_median(scores: NDArray[np.float64], bands: IntArray) -> NDArray[np.bool_]:
    above = np.zeros(len(scores), dtype=bool)
    for band in np.unique(bands[~np.isnan(scores)]):
        above |= (bands == band) & (scores > np.nanmedian(scores[bands == band]))
    return above
