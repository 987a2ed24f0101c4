"""Which labels count, and which population they speak for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from analysis.data import StudyData
from analysis.estimators import Evidence
from analysis.estimators.estimate import Codes, Ints, Mask
from analysis.estimators.tally import SMALL_CELL
from study.cells import Cell
from study.consensus import NOT_ASKED, Refusals, encode, resolve
from study.records import ROUGE, Source

Kind = Literal["none", "sample", "census", "unstated"]
"""No labels that count; labels on a sample; on every answer; or on answers picked somehow."""


@dataclass(frozen=True)
class Basis:
    """One source's labels, under one refusal policy."""

    data: StudyData
    source: Source | None
    refusals: Refusals

    @cached_property
    def population(self) -> Mask:
        """The frozen frame, or before a draw, the answers that a draw would freeze."""
        if self.data.design is None:
            return np.asarray(self.data.answers["in_frame"], dtype=bool)
        return self.data.frame_cells >= 0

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
    def kind(self) -> Kind:
        if not len(self.rows):
            return "none"
        if self.data.design is not None:
            return "sample"
        return "census" if self.everything_labelled else "unstated"

    @property
    def everything_labelled(self) -> bool:
        return len(self.consensus) == int(self.population.sum())

    @cached_property
    def rows(self) -> Ints:
        """The answers whose labels count: with a sample, only those in it."""
        looked = np.sort(self.consensus.index.to_numpy(dtype=np.int64))
        if self.data.design is None:
            return looked
        return np.intersect1d(looked, self.data.sample["row"])

    @cached_property
    def evidence(self) -> Evidence:
        design = self.data.design
        if design is None:
            return self._undesigned(self.rows)
        by = design.by
        return Evidence(
            self.data.frame_cells,
            self.rows,
            self._outcomes(self.rows),
            groups=None if by is None else pd.factorize(self.data.answers[by], sort=True)[0],
            sample=self.data.sample["row"].to_numpy(),
            # A uniform draw may miss a cell by chance, and no later label will fill it.
            small_cell=1.0 if design.drawn == "uniform" else SMALL_CELL,
        )

    @cached_property
    def census(self) -> Evidence | None:
        """The evidence of every label, where there is a sample and yet all are labelled."""
        if self.kind != "sample" or not self.everything_labelled:
            return None
        return self._undesigned(np.flatnonzero(self.population))

    @cached_property
    def raters(self) -> list[str]:
        """Those whose votes count, oldest first. An adjudicator rules and does not vote."""
        return [name for name, votes in self._votes.items() if (votes[self.rows] >= 0).any()]

    @cached_property
    def votes(self) -> Codes:
        """Three-class codes, as `rows` x `raters`."""
        columns = [self._votes[name][self.rows] for name in self.raters]
        return np.array(columns, dtype=np.int8).reshape(len(columns), len(self.rows)).T

    @cached_property
    def tie_breakers(self) -> list[str]:
        """Raters who have that role, or whose labels show that they were called in for ties."""
        if not self._votes:
            return []
        looked = self.consensus.index
        votes = np.column_stack([column[looked] for column in self._votes.values()])
        return [
            name
            for place, name in enumerate(self._votes)
            if name in self.raters
            and (self.data.annotators[name].role == "tie-breaker" or _breaks_ties(votes, place))
        ]

    @cached_property
    def _votes(self) -> dict[str, Codes]:
        given = dict(iter(self.labels.groupby("annotator")))
        votes = {}
        for name, annotator in self.data.annotators.items():
            if name in given and annotator.role != "adjudicator":
                votes[name] = np.full(len(self.population), NOT_ASKED, dtype=np.int8)
                votes[name][given[name]["row"]] = encode(given[name]["label"])
        return votes

    def _outcomes(self, rows: Ints) -> Codes:
        return encode(self.consensus.loc[rows, "consensus"])

    def _undesigned(self, rows: Ints) -> Evidence:
        flagged = self.data.verdicts[ROUGE] > 0 if ROUGE in self.data.verdicts else False
        cells = np.where(self.population, np.add(Cell.ROUGE_PASSES, flagged), -1)
        return Evidence(cells, rows, self._outcomes(rows))


def _breaks_ties(votes: Codes, rater: int) -> bool:
    """Whether a rater's answers are mostly, and far beyond chance, those that split the others."""
    others = np.delete(votes, rater, axis=1)
    classes = sum((others == code).any(axis=1) * 1 for code in range(3))
    split, agreed = classes > 1, (classes == 1) & ((others >= 0).sum(axis=1) > 1)
    took = votes[:, rater] >= 0
    on_split, on_agreed = int(took[split].sum()), int(took[agreed].sum())
    return (
        on_split >= 3
        and on_split > on_agreed
        and bool(on_split * np.sum(agreed) > 4 * on_agreed * np.sum(split))
    )
