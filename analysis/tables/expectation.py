"""What a frame's labels are expected to be, and the interval widths that follow from that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis import angles
from analysis.angles import Angle
from analysis.basis import evidence_of
from analysis.context import Context
from analysis.estimators import Column, Evidence
from analysis.estimators.estimate import Codes, Floats, Ints, ratio
from analysis.estimators.figures import shares
from analysis.estimators.forecast import expected_widths
from analysis.estimators.tally import Tally, tally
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


@dataclass(frozen=True)
class Foreseen:
    labeler: str | None
    angle: Angle
    counts: Tally


@dataclass(frozen=True)
class Expectation:
    """`labelled` are the answers whose labels inform it."""

    context: Context
    frame: Frame
    labelled: Ints

    def widths(self, labels: Ints) -> dict[tuple[str | None, str], float]:
        """By labeler and metric, given so many labels in each stratum."""
        strata = self.frame.strata
        return {
            (each.labeler, metric): width
            for each in self.figures
            for metric, width in expected_widths(
                each.counts, each.angle.family, self._shares, strata.cell, strata.size, labels
            ).items()
        }

    @cached_property
    def figures(self) -> list[Foreseen]:
        """The population's, and the leading ones of the baseline and the judge."""
        context, design = self.context, self.frame.design
        names = [option.name for option in context.scale.options]
        in_classes = Angle("population", context.valued, lambda truth: shares(truth, names))
        wanted: list[tuple[str | None, Angle]] = [
            (None, angle) for angle in angles.of_population(context) or [in_classes]
        ]
        for name in context.data.labelers:
            if name in (design.baseline, design.judge):
                wanted += [(name, angle) for angle in angles.leading(context)]
        found = []
        for labeler, angle in wanted:
            levels = context.flag(self._steps) if angle.lens is context.flagged else self._steps
            columns = [Column(self._outcomes, levels, revealed=True)]
            if labeler:
                columns.append(Column(self._verdicts[labeler], levels))
            found.append(Foreseen(labeler, angle, tally(self._population, columns)))
        return found

    @property
    def _steps(self) -> Floats:
        """What a label is taken to be one of. In `qa`, a pass or a failure."""
        return self.context.scale.steps[: 2 if self.context.data.task.is_qa else None]

    @property
    def _outcomes(self) -> Codes:
        if not self.context.data.task.is_qa:
            return self.context.rounded.truth.codes
        # A refusal that leaves the population is planned for as a failure.
        return self.context.flagged.truth.codes.clip(max=1)

    @property
    def _verdicts(self) -> dict[str, Codes]:
        return self.context.flags if self.context.data.task.is_qa else self.context.data.verdicts

    @cached_property
    def _population(self) -> Evidence:
        return evidence_of(self.frame, self.labelled[:0], len(self.context.data.answers))

    @cached_property
    def _shares(self) -> Floats:
        """Each cell's shares so far, pulled a little toward the assumed ones: none is 0."""
        of_flags = self.frame.design.cells[0].baseline is not None
        counts = _PRIOR_LABELS * (self._by_flags() if of_flags else self._by_verdicts())
        np.add.at(counts, (self._population.cells[self.labelled], self._outcomes[self.labelled]), 1)
        return _normalised(counts)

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
