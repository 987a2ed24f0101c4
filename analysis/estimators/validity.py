"""Population estimates of the hallucination rate and of labelers against the consensus.

A labeler is given as one flag per answer: 1 flags it, 0 passes it, and a negative number is no
verdict. Each figure splits the design's cells only by what it names, so no labeler moves another's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from analysis.estimators import completion, patterns
from analysis.estimators.completion import Limits, Totals, difference_range, unit_range
from analysis.estimators.estimate import Codes, Estimate, Floats, Ints, Mask
from analysis.estimators.metrics import Confusion, difference, hallucination_rate
from analysis.estimators.tally import Evidence, Tally, tally
from study.cells import Cell
from study.consensus import CORRECT, INCORRECT, NOT_ASKED, REFUSE

# From totals, and each named labeler's or group's value per sub-cell, to the metrics.
Figure = Callable[[Totals, Sequence[Mask]], dict[str, Floats]]


@dataclass(frozen=True)
class Result:
    """Estimates by metric, and the tally that they rest on."""

    estimates: dict[str, Estimate]
    tally: Tally
    sample_only: bool = False


@dataclass(frozen=True)
class Estimator:
    """Estimates from one body of evidence. `among` restricts a figure to a subgroup."""

    evidence: Evidence
    seed: int = 0
    three_classes: bool = False
    """Whether refusals are a class of their own among the outcomes."""
    draws: int = completion.DRAWS

    def rate(self, among: Mask | None = None) -> Result:
        return self.figure(lambda totals, _: hallucination_rate(totals), [], among)

    def validity(self, flags: Codes, among: Mask | None = None) -> Result:
        """Precision, recall, F1, accuracy and kappa."""
        return self.figure(_validity, [flags], among, anchored=True)

    def confusion(self, flags: Codes, among: Mask | None = None) -> Result:
        """True and false positives and negatives, as shares of the answers judged."""
        return self.figure(_confusion, [flags], among, anchored=True)

    def comparison(self, flags: Codes, baseline: Codes, among: Mask | None = None) -> Result:
        """A labeler's metrics minus a baseline's, on the answers that both judged."""
        return self.figure(
            _comparison, [flags, baseline], among, anchored=True, limits=difference_range
        )

    def contrast(self, first: Mask, second: Mask, flags: Codes | None = None) -> Result:
        """One group's rate minus another's, or with `flags`, a labeler's metrics."""
        side = first.astype(np.int8)
        if flags is None:
            return self.figure(_rate_contrast, [side], first | second, limits=difference_range)
        return self.figure(
            _validity_contrast, [flags, side], first | second, True, difference_range
        )

    def figure(
        self,
        figure: Figure,
        columns: Sequence[Codes],
        among: Mask | None = None,
        anchored: bool = False,
        limits: Limits = unit_range,
    ) -> Result:
        """Any function of the population's totals, split by some binary columns.

        With `anchored`, the first column is the labeler whose metrics these are.
        """
        parts = np.zeros(len(self.evidence.cells), dtype=np.int64)
        if among is not None:
            parts[~among] = -1
        if any(asked_only_about_sample(self.evidence, column) for column in columns):
            return self._from_patterns(figure, columns, parts, limits)
        for bit, column in enumerate(columns):
            parts = np.where((parts < 0) | (column < 0), -1, parts | (column > 0) << bit)
        counts = tally(self.evidence, parts)
        sides = _bits(counts.part, len(columns))
        estimates = completion.complete(
            counts,
            lambda totals: figure(totals, sides),
            self.seed,
            three_classes=self.three_classes,
            anchor=sides[0] if anchored else None,
            limits=limits,
            draws=self.draws,
        )
        return Result(estimates, counts)

    def _from_patterns(
        self,
        figure: Figure,
        columns: Sequence[Codes],
        parts: Ints,
        limits: Limits,
    ) -> Result:
        """Where a column is known on the sample alone, its flags are estimated with the labels."""
        hidden = [b for b, c in enumerate(columns) if asked_only_about_sample(self.evidence, c)]
        asked = np.all([columns[b][self.evidence.rows] != NOT_ASKED for b in hidden], axis=0)
        evidence = self.evidence.only(asked)
        votes = np.zeros(len(evidence.rows), dtype=np.int64)
        failed = np.zeros(len(evidence.rows), dtype=bool)
        for bit, column in enumerate(columns):
            if bit in hidden:
                votes |= (column[evidence.rows] > 0) << bit
                failed |= column[evidence.rows] < 0
            else:
                parts = np.where((parts < 0) | (column < 0), -1, parts | (column > 0) << bit)

        # A pattern is (the hidden flags, the outcome); the last stands for "no verdict".
        flag_sets = 2 ** len(columns)
        flags, outcome = np.divmod(np.arange(flag_sets * 3 + 1), 3)
        possible = (flags & ~sum(1 << bit for bit in hidden)) == 0
        agrees = (flags >> hidden[0] & 1) == outcome
        split = possible & ~agrees & ((outcome != REFUSE) | self.three_classes)

        def run(outcomes: Codes) -> Result:
            categories = np.where(outcomes < 0, -1, votes * 3 + outcomes)
            counts = tally(
                evidence, parts, np.where(failed, len(flags) - 1, categories), len(flags)
            )
            sides = _bits((counts.part[:, None] | np.arange(flag_sets)).ravel(), len(columns))

            def statistic(totals: Floats) -> dict[str, Floats]:
                judged = totals[..., :-1].reshape(len(totals), -1, 3)
                return figure(Totals(*np.moveaxis(judged, -1, 0)), sides)

            estimates = patterns.complete_patterns(
                counts,
                statistic,
                np.random.default_rng(self.seed),
                unanimous=possible & agrees,
                split=split,
                limits=limits,
                draws=min(self.draws, patterns.DRAWS),
            )
            return Result(estimates, counts, sample_only=True)

        result = run(evidence.outcomes)
        if not result.tally.open.any():
            return result
        # Every way to settle the open answers by the flags that they got.
        flagged = votes | np.maximum(parts[evidence.rows], 0)
        corners = [
            run(np.where(evidence.outcomes < 0, np.take(rule, flagged), evidence.outcomes))
            for rule in product((CORRECT, INCORRECT), repeat=flag_sets)
        ]
        widened = {
            name: each.spanning(corner.estimates[name] for corner in corners)
            for name, each in result.estimates.items()
        }
        return replace(result, estimates=widened)


def asked_only_about_sample(evidence: Evidence, flags: Codes) -> bool:
    """Whether a labeler's verdicts follow the sample, so that they cannot stand for themselves.

    This reads the verdicts and not the command line, because an imported column that was filled in
    for the sample alone looks like a labeler that failed on everything else.
    """
    if not len(evidence.sampled) or flags.min() >= 0:
        return False
    judged, sampled = flags >= 0, evidence.sampled
    others = evidence.cells >= 0
    others[sampled] = False
    # Cell by cell, since the design itself favours the answers that the primary judge got to.
    cells = evidence.cells[sampled]
    drawn = np.bincount(cells, minlength=len(Cell))
    share = np.bincount(cells, judged[sampled], len(Cell)) / np.maximum(drawn, 1)
    expected = share[evidence.cells[others]].sum()
    return bool(judged[others].sum() < expected / 2 and judged[sampled].mean() >= 0.1)


def _bits(parts: Ints, count: int) -> list[Mask]:
    return [(parts >> bit & 1).astype(bool) for bit in range(count)]


def _validity(totals: Totals, sides: Sequence[Mask]) -> dict[str, Floats]:
    return Confusion.of_totals(totals, sides[0]).metrics()


def _confusion(totals: Totals, sides: Sequence[Mask]) -> dict[str, Floats]:
    return Confusion.of_totals(totals, sides[0]).shares()


def _comparison(totals: Totals, sides: Sequence[Mask]) -> dict[str, Floats]:
    return difference(_validity(totals, sides), _validity(totals, sides[1:]))


def _rate_contrast(totals: Totals, sides: Sequence[Mask]) -> dict[str, Floats]:
    return difference(hallucination_rate(totals, sides[0]), hallucination_rate(totals, ~sides[0]))


def _validity_contrast(totals: Totals, sides: Sequence[Mask]) -> dict[str, Floats]:
    flags, first = sides
    return difference(*(Confusion.of_totals(totals, flags, s).metrics() for s in (first, ~first)))
