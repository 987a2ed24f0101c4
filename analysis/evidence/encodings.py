"""Labels and verdicts as columns for the estimator: as flags, as classes or as grades."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan

import numpy as np

from analysis.estimators import Codes, Column, Floats, Mask
from analysis.evidence.data import StudyData
from analysis.evidence.gold import GoldLabels
from study.consensus import CORRECT, NONE, NOT_ASKED, REFUSE

_MOST_VALUES = 5


@dataclass(frozen=True, eq=False)
class Encoding:
    """The consensus and each labeler's verdicts, coded alike as columns for the estimator."""

    truth: Column
    columns: Mapping[str, Column]
    """Each labeler's verdicts, to hold against `truth`."""
    own: Mapping[str, Column]
    """Each labeler's verdicts in place of `truth`, for its own figure of the population.

    Under `exclude`, an answer that it calls a refusal has the value NaN, as in `truth`.
    """


@dataclass(frozen=True)
class Encodings:
    data: StudyData
    gold: GoldLabels

    def flag(self, positions: Floats) -> Floats:
        """1 for a failure and 0 for a pass. The refusal policy may clear an abstention."""
        if self.gold.refusals == "not-hallucination":
            positions = np.where(positions == REFUSE, CORRECT, positions)
        return self.gold.scale.flags(positions)

    def worth(self, positions: Floats) -> Floats:
        """What each adds to the mean grade or the win rate; with neither, 1 for a pass."""
        if average := self.gold.scale.average:
            return np.asarray(np.interp(positions, self.gold.scale.steps, average[1]))
        return 1 - self.flag(positions)

    @cached_property
    def flags(self) -> dict[str, Codes]:
        """Per labeler and answer: 1 for a failure, 0 for a pass, negative for neither."""
        found = {}
        for name, said in self.data.said.items():
            flags, neither = self.flag(said.deciding), said.codes.clip(max=NONE)
            found[name] = np.where(np.isnan(flags), neither, flags).astype(np.int8)
        return found

    @cached_property
    def flagged(self) -> Encoding:
        """Labels and verdicts as flags. Under `exclude`, a refusal leaves the population."""
        levels = [0.0, 1.0, nan] if self.gold.refusals == "exclude" else [0.0, 1.0]
        truth = Column(self.gold.outcomes, np.array(levels), revealed=True)
        encoding = self._encoding(truth, {x: Column.of_flags(f) for x, f in self.flags.items()})
        if self.gold.refusals != "exclude":
            return encoding
        own = {name: Column(codes, truth.levels) for name, codes in self.data.verdicts.items()}
        return replace(encoding, own=self._encoding(truth, own).own)

    def refused(self, labelers: Sequence[str]) -> Mask:
        """The answers that `exclude` leaves out as refusals by one of these labelers."""
        found = np.zeros(len(self.data.answers), dtype=bool)
        for name in labelers if self.gold.refusals == "exclude" else ():
            found |= self.data.verdicts[name] == REFUSE
        return found

    @cached_property
    def rounded(self) -> Encoding:
        """Labels and verdicts as the places of their classes, or of their nearest grades."""
        places = np.arange(len(self.gold.scale.options), dtype=np.float64)
        nearest = self.gold.scale.nearest(self.gold.positions)
        codes = np.where(self.gold.outcomes == NOT_ASKED, NOT_ASKED, nearest)
        columns = {name: Column(each, places) for name, each in self.data.verdicts.items()}
        return self._encoding(Column(codes, places, revealed=True), columns)

    @cached_property
    def valued(self) -> Encoding:
        """Labels and verdicts on the scale's own values."""
        if not self.gold.scale.numeric:
            return self.rounded
        ends, columns = self.gold.scale.steps[[0, -1]], {}
        truth = Column.of_values(self.gold.positions, self.rounded.truth.codes, ends)
        for name, said in self.data.said.items():
            columns[name] = Column.of_values(said.positions, said.codes, ends)
            # Splitting the cells by many values would leave too few labels in each part.
            if len(columns[name].levels) > _MOST_VALUES and name not in self.sampled:
                columns[name] = columns[name].as_outcome()
        return self._encoding(replace(truth, revealed=True), columns)

    def _encoding(self, truth: Column, columns: Mapping[str, Column]) -> Encoding:
        known = {name: self.as_known(name, each) for name, each in columns.items()}
        return Encoding(truth, known, known)

    def as_known(self, labeler: str, values: Column) -> Column:
        """A labeler's values. Those that followed the sample count on the sample alone."""
        return values.as_outcome(self.sampled[labeler]) if labeler in self.sampled else values

    @cached_property
    def sampled(self) -> dict[str, Mask]:
        """The labelers that followed the sample, and the answers on which their verdicts count."""
        found = {}
        for name, said in self.data.said.items():
            if "sample" in said.asked_for:
                follows = bool((said.codes[self.gold.population] == NOT_ASKED).any())
            else:
                follows = None in said.asked_for and self.gold.drawn.follows_sample(said.codes >= 0)
            if follows:
                found[name] = self._judged_batches(said.codes)
        return found

    def _judged_batches(self, verdicts: Codes) -> Mask:
        """Each wave's sample, up to the first top-up that a labeler has not been through.

        Batches weigh the cells differently, so part of one would tilt the weights.
        """
        sample, seen = self.data.sample, np.zeros(len(verdicts), dtype=bool)
        for _, wave in sample.groupby(self.gold.waves[sample["row"]]):
            for batch, rows in wave.groupby("batch")["row"]:
                codes = verdicts[rows]
                if batch > 1 and ((codes == NOT_ASKED).any() or (codes < 0).all()):
                    break
                seen[rows] = True
        return seen
