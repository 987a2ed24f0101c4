"""Which labels count, and which population they speak for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from analysis.data import StudyData
from analysis.estimators import Evidence
from analysis.estimators.estimate import Codes, Ints, Mask
from study import Design
from study.consensus import NOT_ASKED, Refusals, encode, resolve
from study.design.cells import Cell, assign_flag_cells
from study.design.frame import Frame
from study.records import Source

Kind = Literal["none", "sample", "census", "unstated"]
"""No labels that count; labels on a sample; on every answer; or on answers picked somehow."""


def evidence_of(frame: Frame, rows: Ints, answers: int) -> Evidence:
    """A frame's strata over a study of so many answers, with `rows` looked at."""
    cells, groups = np.full(answers, -1), None
    cells[frame.rows] = frame.cells
    if frame.groups is not None:
        groups = np.zeros(answers, dtype=np.int64)
        groups[frame.rows] = frame.groups
    return Evidence(cells, rows, groups, np.array([cell.side for cell in frame.design.cells]))


@dataclass(frozen=True)
class Basis:
    """One source's labels, under one refusal policy."""

    data: StudyData
    source: Source | None
    refusals: Refusals

    @cached_property
    def population(self) -> Mask:
        """The frozen frame, or before a draw, the answers that a draw would freeze."""
        return self.drawn.cells >= 0

    @property
    def cells(self) -> Sequence[Cell]:
        return (self.data.design or Design()).cells

    @cached_property
    def drawn(self) -> Evidence:
        """The sample, labelled or not. Without one, the baseline alone cuts the population."""
        data, rows = self.data, self.data.sample["row"].sort_values().to_numpy()
        if data.frame is None:
            baseline = data.verdicts.get(
                Design().baseline or "", np.zeros(len(data.answers), np.int8)
            )
            cells = np.where(data.answers["in_frame"], assign_flag_cells(baseline, None), -1)
            return Evidence(cells, rows, sides=np.array([cell.side for cell in self.cells]))
        evidence = evidence_of(data.frame, rows, len(data.answers))
        if data.frame.design.drawn == "uniform":
            # A uniform draw may miss a cell by chance, and no later label will fill it.
            evidence = replace(evidence, small_cell=1.0)
        if data.frame.design.drawn != "two-arm":
            evidence = replace(evidence, design_effect=evidence.clustering(data.questions))
        return evidence

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The source's current labels and skips within the population."""
        labels = self.data.labels
        return labels[(labels["source"] == self.source) & self.population[labels["row"]]]

    @cached_property
    def consensus(self) -> pd.DataFrame:
        """`resolve` of those labels, indexed by row."""
        return resolve(self.labels, self.refusals).set_index(self.labels["row"].unique())

    @cached_property
    def outcomes(self) -> Codes:
        """Each answer's consensus; NONE while it is open, and NOT_ASKED if nobody looked."""
        codes = np.full(len(self.population), NOT_ASKED, dtype=np.int8)
        codes[self.consensus.index.to_numpy(np.int64)] = encode(self.consensus["consensus"])
        return codes

    @cached_property
    def kind(self) -> Kind:
        if not len(self.looked):
            return "none"
        if self.data.frame is not None:
            return "sample"
        return "census" if self.everything_labelled else "unstated"

    @property
    def everything_labelled(self) -> bool:
        return len(self.consensus) == int(self.population.sum())

    @cached_property
    def looked(self) -> Ints:
        """The answers that anyone has looked at: with a sample, only those in it."""
        looked = np.flatnonzero(self.outcomes != NOT_ASKED)
        return looked if self.data.frame is None else np.intersect1d(looked, self.drawn.rows)

    @cached_property
    def evidence(self) -> Evidence:
        """The answers whose consensus counts, which are those with all their planned votes.

        One that counted as soon as two votes agreed would be more often an easy one.
        """
        waiting = self.data.awaited.get(self.source or "human", self.looked[:0])
        return replace(self.drawn, rows=np.setdiff1d(self.looked, waiting))

    @cached_property
    def census(self) -> Evidence | None:
        """The evidence of every label, where there is a sample and yet all are labelled."""
        if self.kind != "sample" or not self.everything_labelled:
            return None
        return self.pooled(np.flatnonzero(self.population))

    def uniform(self, rows: Ints) -> Ints:
        """Those of `rows` that are in the uniform arm; without a sample, all of them.

        A top-up moves answers of the stratified arm into it. Until `rows` hold the top-up's own
        answers too, those would tilt it, so the arm ends where the top-up begins.
        """
        frame, sample = self.data.frame, self.data.sample
        if frame is None:
            return rows
        arm = sample[sample["arm"] == "uniform"]
        arm = arm.iloc[np.argsort(np.argsort(frame.order)[frame.places(arm)])]
        unfinished = arm.loc[(arm["batch"] > 1) & ~arm["row"].isin(rows), "batch"].min()
        return np.intersect1d(rows, arm.loc[~(arm["batch"] >= unfinished).cummax(), "row"])

    def pooled(self, rows: Ints) -> Evidence:
        """The population as one cell, for answers that need no weights."""
        cells = np.minimum(self.drawn.cells, 0)
        return Evidence(cells, rows, design_effect=self.drawn.design_effect)

    @cached_property
    def raters(self) -> list[str]:
        """Those whose votes count, oldest first. An adjudicator rules and does not vote."""
        return [name for name, votes in self._votes.items() if (votes[self.looked] >= 0).any()]

    def votes(self, raters: Sequence[str], rows: Ints) -> Codes:
        """Three-class codes, as rows x raters."""
        columns = [self._votes[name][rows] for name in raters]
        return np.array(columns, dtype=np.int8).reshape(len(raters), len(rows)).T

    @cached_property
    def tie_breakers(self) -> list[str]:
        """Raters who have that role, or whose labels show that they were called in for ties."""
        votes = self.votes(list(self._votes), self.consensus.index.to_numpy(np.int64))
        return [
            name
            for place, name in enumerate(self._votes)
            if name in self.raters
            and (self.data.annotators[name].role == "tie-breaker" or _breaks_ties(votes, place))
        ]

    @cached_property
    def provisional(self) -> int:
        """How many consensus labels could be overturned by votes that other answers got."""
        rows = self.evidence.rows
        answered = self.votes(self.raters, rows) != NOT_ASKED
        planned = answered[:, ~np.isin(self.raters, self.tie_breakers)].sum(axis=1).max(initial=0)
        state = self.consensus.loc[rows]
        weak = (2 * state["votes"] <= planned) | state["split"]
        stands = state["consensus"].notna() & ~state["adjudicated"]
        return int((weak & stands & (answered.sum(axis=1) < planned)).sum())

    @cached_property
    def _votes(self) -> dict[str, Codes]:
        given = dict(iter(self.labels.groupby("annotator")))
        votes = {}
        for name, annotator in self.data.annotators.items():
            if name in given and annotator.role != "adjudicator":
                votes[name] = np.full(len(self.population), NOT_ASKED, dtype=np.int8)
                votes[name][given[name]["row"]] = encode(given[name]["label"])
        return votes


def _breaks_ties(votes: Codes, rater: int) -> bool:
    """Whether a rater's answers are mostly, and far beyond chance, those that split the others."""
    others = np.delete(votes, rater, axis=1)
    split = ((others >= 0) & (others != others.max(axis=1, initial=0, keepdims=True))).any(axis=1)
    agreed = ~split & ((others >= 0).sum(axis=1) > 1)
    took = votes[:, rater] >= 0
    on_split, on_agreed = int(took[split].sum()), int(took[agreed].sum())
    return (
        on_split >= 3
        and on_split > on_agreed
        and bool(on_split * np.sum(agreed) > 4 * on_agreed * np.sum(split))
    )
