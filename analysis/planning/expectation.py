"""What a frame's labels are expected to be, and the interval widths that follow from that."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.estimators import Column, Evidence
from analysis.estimators.estimate import Codes, Floats, Ints, ratio
from analysis.estimators.figures import contrasted
from analysis.estimators.forecast import expected_widths
from analysis.estimators.tally import Tally, tally
from analysis.evidence.context import Context
from analysis.evidence.groups import Group
from analysis.tables import metric_sets
from analysis.tables.metric_sets import MetricSet
from study.design.frame import Frame

_ASSUMED_RATES = {
    (0, 0): 0.08,
    (0, 1): 0.25,
    (1, 0): 0.55,
    (1, 1): 0.88,
    (None, 0): 0.15,
    (None, 1): 0.65,
}
"""The failure rate by the judge's and ROUGE's flag, until labels say otherwise."""
_FOLLOWS = 0.6
"""Elsewhere, the share of labels that follow a verdict. The rest fall as all verdicts do."""
_SPREAD = 0.2
"""On a scale, a label's standard deviation around a verdict, as a share of the scale's span."""
_PRIOR_LABELS = 2
_CORRELATION = 0.2
"""Between the labels of two answers to one question, once their cells are allowed for."""


@dataclass(frozen=True)
class Foreseen:
    labeler: str | None
    metric_set: MetricSet
    counts: Tally
    shared: float
    """The sum of a label's correlations with the others of its question."""


@dataclass(frozen=True)
class Expectation:
    """The labels to expect in one wave, given those on the answers `labelled`."""

    context: Context
    frame: Frame
    labelled: Ints
    voters: int = 1
    dissent: float = 0.0
    """The share of single votes that differ from the labels which the shares are taken from."""

    def widths(self, figure: Foreseen, labels: Ints) -> dict[str, float]:
        """Each metric's expected interval width, given so many labels in each stratum."""
        cell, size = self.frame.strata.cell, self.frame.strata.size * self.voters
        counts, family = figure.counts, figure.metric_set.family
        return expected_widths(counts, family, self._shares, cell, size, labels, figure.shared)

    @cached_property
    def figures(self) -> list[Foreseen]:
        """The figures to plan for: the population's, and the judge's and baseline's main ones."""
        context, design = self.context, self.frame.design
        found = [self._foresee(None, metric_set) for metric_set in metric_sets.summing_up(context)]
        for name in (each for each in self._verdicts if each in (design.baseline, design.judge)):
            for metric_set in metric_sets.leading(context):
                said = Column(self._verdicts[name], self._levels(metric_set))
                found.append(self._foresee(name, metric_set, said))
        return found

    def difference(self, metric_set: MetricSet, group: Group, other: Group) -> Foreseen:
        side = Column.of_flags(np.select([group.members, other.members], [1, 0], -1))
        gap = self._foresee(None, replace(metric_set, family=contrasted(metric_set.family)), side)
        return replace(gap, shared=self._shared(1.0 * group.members - other.members))

    def _foresee(self, labeler: str | None, metric_set: MetricSet, *more: Column) -> Foreseen:
        truth = Column(self._outcomes, self._levels(metric_set), revealed=True)
        shared = self._shared(np.ones(len(self._outcomes)))
        return Foreseen(labeler, metric_set, tally(self._population, [truth, *more]), shared)

    def _shared(self, signs: Floats) -> float:
        """The sum of a label's correlations within its question. `signs` say how answers count."""
        signs, questions = signs[self.frame.rows], self.context.data.questions[self.frame.rows]
        return _CORRELATION * float(
            (np.bincount(questions, signs) ** 2).sum() / abs(signs).sum() - 1
        )

    def _levels(self, metric_set: MetricSet) -> Floats:
        on_flags = metric_set.encoding is self.context.encoded.flagged
        return self.context.encoded.flag(self._steps) if on_flags else self._steps

    @property
    def _steps(self) -> Floats:
        """What a label is taken to be one of. In `qa`, a pass or a failure."""
        return self.context.scale.steps[: 2 if self.context.data.task.is_qa else None]

    @property
    def _outcomes(self) -> Codes:
        if not self.context.data.task.is_qa:
            return self.context.encoded.rounded.truth.codes
        # A refusal that leaves the population is planned for as a failure.
        return self.context.encoded.flagged.truth.codes.clip(max=1)

    @property
    def _verdicts(self) -> dict[str, Codes]:
        return (
            self.context.encoded.flags
            if self.context.data.task.is_qa
            else self.context.data.verdicts
        )

    @cached_property
    def _population(self) -> Evidence:
        return replace(self.context.gold.within(self.frame, self.labelled[:0]), voters=self.voters)

    @cached_property
    def _shares(self) -> Floats:
        """Each cell's shares so far, pulled a little toward the assumed ones: none is 0."""
        # The task may have got other classes since the cells were cut.
        of_flags = self.frame.design.cells[0].baseline is not None and len(self._steps) == 2
        counts = _PRIOR_LABELS * (self._by_flags() if of_flags else self._by_verdicts())
        cells, gold = self._population.cells[self.labelled], self.context.gold
        if (cells < 0).all():
            # A wave with no label goes by the earlier ones' cells of the same names.
            names = pd.Index([cell.name for cell in self.frame.design.cells])
            same = names.get_indexer([cell.name for cell in gold.design.cells])
            cells = same[gold.drawn.cells[self.labelled]]
        np.add.at(counts, (cells[cells >= 0], self._outcomes[self.labelled[cells >= 0]]), 1)
        shares = _normalised(counts)
        return (1 - self.dissent) * shares + self.dissent * _normalised(1 - shares)

    def _by_flags(self) -> Floats:
        cells = self.frame.design.cells
        rates = np.array([_ASSUMED_RATES[cell.judge, cell.baseline or 0] for cell in cells])
        # Where the leading labeler seldom flags, failures are rare, and so are those it misses.
        said = np.array([cell.baseline if cell.judge is None else cell.judge for cell in cells])
        flagged = float(said[self.frame.cells].mean())
        if 0 < flagged < 0.5:
            rates[said == 0] *= flagged / (1 - flagged)
        return np.column_stack([1 - rates, rates])

    def _by_verdicts(self) -> Floats:
        """Each cell's labels scatter around the verdicts of the judge and the baseline in it."""
        design, steps = self.frame.design, self._steps
        roles = [name for name in self._verdicts if name in (design.judge, design.baseline)]
        said = np.zeros((len(roles), len(design.cells), len(steps)))
        for counts, name in zip(said, roles, strict=True):
            codes = self._verdicts[name][self.frame.rows]
            np.add.at(counts, (self.frame.cells[codes >= 0], codes[codes >= 0]), 1)
        overall = _normalised(said.sum(axis=(0, 1)) + 1)
        scatter = _FOLLOWS * np.eye(len(steps)) + (1 - _FOLLOWS) * overall
        if self.context.scale.numeric:
            scatter = np.exp(-(((steps[:, None] - steps) / (_SPREAD * np.ptp(steps))) ** 2) / 2)
            return _normalised((said.sum(axis=0) + overall) @ _normalised(scatter))
        # Each labeler is a witness of its own, so two who agree leave less doubt than one.
        return _normalised(overall * np.prod((said + overall) @ scatter / overall, axis=0))


def _normalised(weights: Floats) -> Floats:
    return ratio(weights, weights.sum(axis=-1, keepdims=True))
