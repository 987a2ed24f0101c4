"""A frame: the answers that a sample is drawn from, with their cells and their shuffled order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.consensus import Said
from study.design.allocation import mark, select
from study.design.cutting import cut_cells, split_by_verdict
from study.design.strata import IntArray, Strata
from study.errors import UserError
from study.records import Design, Wave
from study.task import Task

SAMPLE_COLUMNS = {
    "row": np.int64,
    "arm": str,
    "batch": np.int64,
    "holdout": bool,
    "overlap": bool,
    "closed": bool,
}
"""A sample is a table of these, in queue order. `row` is the answer's place in the study.

Each wave counts its batches from 1. Batch 0 was labelled before it was frozen, and is in no queue.
`closed` marks the answers that the round no longer waits for.
"""


def no_sample() -> pd.DataFrame:
    return pd.DataFrame(columns=list(SAMPLE_COLUMNS)).astype(SAMPLE_COLUMNS)


@dataclass(frozen=True, eq=False)
class Frame:
    design: Design
    answers: pd.DataFrame
    """The answers' columns of groups. Its index holds their rows in the study, rising."""
    cells: IntArray
    order: IntArray
    """Places in `answers`, shuffled."""

    @classmethod
    def cut(
        cls, task: Task, design: Design, answers: pd.DataFrame, said: Mapping[str, Said]
    ) -> "Frame":
        """The frame that a draw made now would freeze, from verdicts on the design's criterion."""
        rows = answers.index.to_numpy()
        if not len(rows):
            raise UserError(
                "The study has no answers yet. Add some with `labelaudit import STUDY FILE` or "
                "`labelaudit run STUDY ...`."
            )
        cells, places = cut_cells(task, design, rows, said)
        judge = said.get(design.judge or design.baseline or "")
        if design.drawn == "stratified" and judge:
            # Whoever drew it may have taken another share of each verdict.
            scale = task.criterion(design.criterion).scale
            cells, places = split_by_verdict(scale, cells, places, judge.of_rows(rows))
        if design.until:
            # On the few labels of an early look, a large cell is in doubt however calm it is.
            cells = tuple(replace(cell, spread=0.5) for cell in cells)
        order = np.random.default_rng(design.seed).permutation(len(rows))
        return cls(replace(design, cells=cells), answers, places, order)

    @property
    def rows(self) -> IntArray:
        return np.asarray(self.answers.index, dtype=np.int64)

    @cached_property
    def groups(self) -> IntArray | None:
        by = self.design.by
        return None if by is None else pd.factorize(self.answers[by], sort=True)[0]

    @cached_property
    def strata(self) -> Strata:
        return Strata.cut(self.design.cells, self.cells, self.groups)

    @cached_property
    def waves(self) -> IntArray:
        """Each answer's wave, numbered from 0."""
        return np.asarray(np.array([cell.wave for cell in self.design.cells])[self.cells])

    def wave(self, name: str | None = None) -> "Frame":
        """One wave as a frame of its own; by default the latest."""
        design, names = self.design, [each.name for each in self.design.waves]
        if name not in (None, *names):
            raise UserError(f"The study has no wave '{name}'. Its waves: {', '.join(names)}.")
        number = names.index(name or names[-1])
        wave, inside = design.waves[number], self.waves == number
        cells = tuple(replace(cell, wave=0) for cell in design.cells if cell.wave == number)
        return Frame(
            replace(design, judge=wave.judge, baseline=wave.baseline, cells=cells, later=()),
            self.answers[inside],
            self.cells[inside] - sum(cell.wave < number for cell in design.cells),
            (np.cumsum(inside) - 1)[self.order[inside[self.order]]],
        )

    def joined(self, name: str, wave: "Frame") -> "Frame":
        """This frame with a further wave, of other answers."""
        design, new = self.design, wave.design
        cells = (replace(cell, wave=len(design.waves)) for cell in new.cells)
        later = (*design.later, Wave(name, new.judge, new.baseline))
        rising = np.argsort(np.concatenate([self.rows, wave.rows]), kind="stable")
        return Frame(
            replace(design, cells=(*design.cells, *cells), later=later),
            pd.concat([self.answers, wave.answers], join="inner").iloc[rising],
            np.concatenate([self.cells, wave.cells + len(design.cells)])[rising],
            np.argsort(rising)[np.concatenate([self.order, wave.order + len(self.order)])],
        )

    def of_units(self, units: pd.DataFrame) -> "Frame":
        """The frame with each unit in its answer's cell and turn. `answer_row` names the answer."""
        units = units[units["answer_row"].isin(self.rows)]
        places = np.searchsorted(self.rows, units["answer_row"])
        order = np.argsort(np.argsort(self.order)[places], kind="stable")
        return Frame(self.design, units, self.cells[places], order)

    def newcomers(self, answers: pd.DataFrame) -> pd.DataFrame:
        """Those of a study's answers that a further wave would freeze: new, or put back."""
        new = answers[answers["in_frame"] & ~answers.index.isin(self.rows)]
        if new.empty:
            raise UserError(
                "No answer has come since the last draw. Import the new batch first, or enlarge "
                "the sample with --add N."
            )
        return new

    def own(self, sample: pd.DataFrame) -> pd.DataFrame:
        """The part of a sample that lies in this frame."""
        return sample[sample["row"].isin(self.rows)]

    def places(self, sample: pd.DataFrame) -> IntArray:
        """Where a sample's answers stand in the frame."""
        return np.asarray(np.searchsorted(self.rows, sample["row"]))

    def draw(self, n: int, before: pd.DataFrame, holdout: float | None = None) -> pd.DataFrame:
        """One wave's sample of `n` that begins with the sample `before`.

        `holdout` is the share of the new answers to seal, if it is not the design's.
        """
        design, strata, held = self.design, self.strata, self.places(before)
        places, uniform = select(
            strata,
            self.order,
            n,
            disagreement_share=design.disagreement_share,
            held=held,
            uniform=max(n // 2, int((before["arm"] == "uniform").sum())),
            fresh=bool(holdout),
        )
        batch = int(before["batch"].to_numpy().max(initial=0)) + 1
        rng = np.random.default_rng([design.seed or 0, batch])
        new = rng.permutation(np.setdiff1d(places, held))
        added = pd.DataFrame({"row": self.rows[new], "batch": batch})
        if holdout is None:
            added["holdout"] = mark(strata, new, held, held[before["holdout"]], design.holdout, rng)
        else:
            added["holdout"] = mark(strata, new, held[:0], held[:0], holdout, rng)
        added["overlap"] = mark(strata, new, held, held[before["overlap"]], design.overlap, rng)
        sample = pd.concat([before[list(added)], added], ignore_index=True)
        in_uniform_arm = sample["row"].isin(self.rows[places[uniform]])
        return sample.assign(arm=np.where(in_uniform_arm, "uniform", "stratified"), closed=False)

    def declare(self, picked: NDArray[np.bool_]) -> tuple["Frame", pd.DataFrame]:
        """The sample of answers picked elsewhere, and a frame whose order begins with them.

        A later top-up can then go on along that order as if labelaudit had drawn the first batch.
        """
        if self.design.drawn == "two-arm":
            raise UserError("--drawn takes uniform or stratified, not 'two-arm'.")
        if not picked.any():
            raise UserError("--drawn describes labelled answers, and there are none.")
        order = self.order.copy()
        along = self.cells[order] if self.design.drawn == "stratified" else np.zeros_like(order)
        for cell in np.unique(along):
            members = order[along == cell]
            order[along == cell] = members[np.argsort(~picked[members], kind="stable")]
        sample = pd.DataFrame({"row": self.rows[order[picked[order]]]})
        marks = {"arm": self.design.drawn, "batch": 1, "holdout": False, "overlap": False}
        return replace(self, order=order), sample.assign(**marks, closed=False)

    def weighed(self, sample: pd.DataFrame) -> pd.DataFrame:
        """The sample, with each answer's `cell` by name, `weight`, queue `position` and `wave`."""
        places = self.places(sample)
        return sample.assign(
            cell=self.cell_names[self.cells[places]],
            weight=self.strata.weights(places),
            position=np.arange(len(sample)),
            wave=[self.design.waves[each].name for each in self.waves[places]],
        )

    @property
    def cell_names(self) -> NDArray[np.object_]:
        return np.array([cell.name for cell in self.design.named_cells], dtype=object)
