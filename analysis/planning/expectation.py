"""What a frame's labels are expected to be, and the interval widths that follow from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.estimators import Codes, Column, Evidence, Floats, Ints, Mask, contrasted, ratio
from analysis.estimators.estimate import TAILS, Estimate
from analysis.estimators.forecast import expected_estimates
from analysis.estimators.tally import Tally, tally
from analysis.evidence import Context, Group
from analysis.tables import MetricSet, metric_sets
from study.design.frame import Frame

_FOLLOWS = 0.6
"""The share of labels that follow a verdict, by default. The rest fall as all verdicts do."""
_SPREAD = 0.2
"""On a scale, a label's standard deviation around a verdict, as a share of the scale's span."""
_PRIOR_LABELS = 2
_CORRELATION = 0.2
"""Between two labels on one question or one answer, once their cells are allowed for."""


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
    answers: Frame | None = None
    """Where `frame` holds units, in cells by their own verdicts, the frame that is sampled."""

    def _for(self, labeler: str | None) -> "Expectation":
        """A figure that names no labeler gains nothing from the verdicts on single units."""
        return self if labeler else self._in_sampled_cells

    @cached_property
    def _in_sampled_cells(self) -> "Expectation":
        if not self.answers:
            return self
        units = self.answers.of_units(self.context.data.answers)
        return replace(self, frame=replace(units, design=replace(units.design, by=None)))

    @classmethod
    def of(cls, context: Context, frame: Frame, labelled: Ints) -> "Expectation":
        if context.level == "answer":
            return cls(context, frame, labelled)
        data, units = context.data, frame.of_units(context.data.answers).answers
        design = replace(frame.design, by=None, criterion=data.criterion)
        by_verdicts = Frame.cut(data.task, design, units, data.said)
        return cls(context, by_verdicts, labelled, answers=frame)

    def widths(self, figure: Foreseen, labels: Ints) -> dict[str, float]:
        return {metric: x.high - x.low for metric, x in self.estimates(figure, labels).items()}

    def estimates(
        self, figure: Foreseen, labels: Ints, tail: float = TAILS[0]
    ) -> dict[str, Estimate]:
        """Each metric's expected value and interval, given so many labels in each stratum."""
        own = self._for(figure.labeler)
        cell, size, effect, lots = own.frame.strata.cell, own.frame.strata.size, 1.0, None
        if self.answers:
            # A unit is as likely to be labelled as its answer.
            owners, strata = self.context.data.owners[self.frame.rows], self.answers.strata
            of = strata.of[np.searchsorted(self.answers.rows, owners)]
            (cell, stratum), size = np.unique([own.frame.cells, of], axis=1, return_counts=True)
            labels = size * (labels / strata.size)[stratum]
            correlation = _CORRELATION if figure.labeler else own._unit_correlation
            effect += correlation * (np.bincount(owners)[owners].mean() - 1)
            (held_in, _), held = np.unique([own.frame.cells, owners], axis=1, return_counts=True)
            lots = ratio(np.bincount(held_in, held**2), np.bincount(held_in, held))
        expected = (figure.counts, figure.metric_set.family, own._shares, cell, size * self.voters)
        return expected_estimates(*expected, labels, figure.shared, effect, lots, tail)

    @cached_property
    def _unit_correlation(self) -> float:
        """That of the labels so far on two units of one answer, around their cells' means.

        It is the assumed one at least, since a doubting label weighs as much as an answer anyway.
        """
        rows, gold = self.labelled, self.context.gold
        cells, owners = self._population.cells[rows], self.context.data.owners[rows]
        values = gold.scale.flags(gold.positions) if gold.scale.failure else gold.positions
        residuals = values[rows] - pd.Series(values[rows]).groupby(cells).transform("mean")
        squares, pairs = (residuals**2).sum(), (np.bincount(owners) ** 2).sum() - len(rows)
        products = (np.bincount(owners, residuals) ** 2).sum() - squares
        return float(np.fmax(ratio(products * len(rows), squares * pairs), _CORRELATION))

    @cached_property
    def figures(self) -> list[Foreseen]:
        """The figures to plan for: the population's, and the judge's and baseline's main ones."""
        context, design = self.context, self.frame.design
        found = [self._foresee(None, metric_set) for metric_set in metric_sets.summing_up(context)]
        roles = (design.baseline, design.judge)
        for name in (each for each in context.data.verdicts if each in roles):
            found += [self.of_labelers(each, [name]) for each in metric_sets.leading(context)]
        return found

    def of_labelers(
        self, metric_set: MetricSet, names: Sequence[str], group: Group | None = None
    ) -> Foreseen:
        said = (Column(self.context.data.verdicts[x], self._levels(metric_set)) for x in names)
        among = group.members if group else None
        return self._foresee(next(iter(names), None), metric_set, *said, among=among)

    def difference(self, metric_set: MetricSet, group: Group, other: Group) -> Foreseen:
        side = Column.of_flags(np.select([group.members, other.members], [1, 0], -1))
        gap = self._foresee(None, replace(metric_set, family=contrasted(metric_set.family)), side)
        return replace(gap, shared=self._shared(1.0 * group.members - other.members))

    def _foresee(
        self, labeler: str | None, metric_set: MetricSet, *more: Column, among: Mask | None = None
    ) -> Foreseen:
        truth = Column(self._outcomes, self._levels(metric_set), revealed=True)
        shared = self._shared(np.ones(len(self._outcomes)))
        counts = tally(self._for(labeler)._population, [truth, *more], among)
        return Foreseen(labeler, metric_set, counts, shared)

    def _shared(self, signs: Floats) -> float:
        """The sum of a label's correlations within its question. `signs` say how answers count."""
        signs, questions = signs[self.frame.rows], self.context.data.questions[self.frame.rows]
        owners = self.context.data.owners[self.frame.rows]
        pairs, own = ((np.bincount(each, signs) ** 2).sum() for each in (questions, owners))
        return _CORRELATION * float((pairs - own) / abs(signs).sum())

    def _levels(self, metric_set: MetricSet) -> Floats:
        """What each option counts as. A refusal that leaves the population is taken to fail."""
        encoded, steps = self.context.encoded, self.context.scale.steps
        return encoded.flag(steps) if metric_set.encoding is encoded.flagged else steps

    @property
    def _outcomes(self) -> Codes:
        return self.context.encoded.rounded.truth.codes

    @cached_property
    def _population(self) -> Evidence:
        return replace(self.context.gold.within(self.frame, self.labelled[:0]), voters=self.voters)

    @cached_property
    def _shares(self) -> Floats:
        """Each cell's shares so far, pulled a little toward the assumed ones: none is 0."""
        counts = _PRIOR_LABELS * self._prior()
        cells, gold = self._population.cells[self.labelled], self.context.gold
        if (cells < 0).all() and not self.answers:
            # A wave with no label goes by the earlier ones' cells of the same names.
            names = pd.Index([cell.name for cell in self.frame.design.cells])
            same = names.get_indexer([cell.name for cell in gold.design.cells])
            cells = same[gold.drawn.cells[self.labelled]]
        np.add.at(counts, (cells[cells >= 0], self._outcomes[self.labelled[cells >= 0]]), 1)
        shares = _normalised(counts)
        return (1 - self.dissent) * shares + self.dissent * _normalised(1 - shares)

    def _prior(self) -> Floats:
        """Each cell's labels scatter around the verdicts of the judge and the baseline in it."""
        design, data, steps = self.frame.design, self.context.data, self.context.scale.steps
        names = {"judge": design.judge, "baseline": design.baseline}
        roles = {role: data.verdicts[name] for role, name in names.items() if name in data.said}
        said = np.zeros((len(roles), len(design.cells), len(steps)))
        for counts, verdicts in zip(said, roles.values(), strict=True):
            codes = verdicts[self.frame.rows]
            np.add.at(counts, (self.frame.cells[codes >= 0], codes[codes >= 0]), 1)
        overall = _normalised(said.sum(axis=(0, 1)) + 1)
        if self.context.scale.numeric:
            scatter = np.exp(-(((steps[:, None] - steps) / (_SPREAD * np.ptp(steps))) ** 2) / 2)
            return _normalised((said.sum(axis=0) + overall) @ _normalised(scatter))
        # Each labeler is a witness of its own, so two who agree leave less doubt than one.
        stated = data.task.declaration.get("prior", {})
        follows = np.reshape([stated.get(role, _FOLLOWS) for role in roles], (-1, 1, 1))
        scatter = follows * np.eye(len(steps)) + (1 - follows) * overall
        return _normalised(overall * np.prod((said + overall) @ scatter / overall, axis=0))


def _normalised(weights: Floats) -> Floats:
    return ratio(weights, weights.sum(axis=-1, keepdims=True))
