"""Population estimates, with intervals by the doubting label.

Each part's shares are drawn from the Dirichlet distribution of its labels, its other answers are
completed multinomially, and the figure is computed. Half of the draws first add the one label that
would raise the figure most, and half the one that would lower it most. With one large binary cell
that is the mid-p Clopper-Pearson interval; the idea is that of Fay and Feuer (1997).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import nan

import numpy as np

from analysis.estimators.estimate import Estimate, Floats, Mask, pulls, ratio
from analysis.estimators.evidence import Column, Evidence
from analysis.estimators.figures import Family, Figure
from analysis.estimators.tally import Tally, tally

DRAWS = 4_000
_MOSTLY = 0.5


@dataclass(frozen=True, eq=False)
class Result:
    """Estimates by metric, and what they rest on."""

    tally: Tally
    figures: Mapping[str, Figure]
    seed: int = 0
    draws: int = DRAWS

    def __getitem__(self, metric: str) -> Estimate:
        """The value is withheld while it would be a guess, and the interval stands."""
        figure, tally = self.figures[metric], self.tally
        found = self._completions.estimate(figure)
        if len(tally.open_part):
            moved = self._completions.moved(figure)[tally.open_part[:, None], tally.open_choices]
            found = found.widened(
                moved,
                lambda way: _Completions(tally.settled(way), self.seed, self.draws).estimate(
                    figure
                ),
            )
        return replace(found, value=self.point(metric))

    def point(self, metric: str) -> float:
        """The estimate's value alone, which takes no draws."""
        if self.tally.withheld or self.is_borrowed(metric):
            return nan
        return self.value(self.figures[metric])

    def value(self, figure: Figure) -> float:
        """Any further figure of the same kinds, without an interval."""
        return float(figure.value(self._completions.totals))

    def unweighted(self, metric: str) -> float:
        """The plain figure of the labelled answers."""
        return self.figures[metric].counted(self.tally.counts)

    def labels_behind(self, metric: str) -> int:
        return round(min(float(self.tally.counts @ base) for base in self.figures[metric].bases))

    def is_borrowed(self, metric: str) -> bool:
        """Whether most of what the figure divides by lies where there is no label."""
        if not self.tally.borrowed.any():
            return False
        borrowed, totals = self.tally.totals(self.tally.borrowed), self._completions.totals
        return any(
            ratio(borrowed @ base, totals @ base) > _MOSTLY for base in self.figures[metric].bases
        )

    @cached_property
    def _completions(self) -> "_Completions":
        return _Completions(self.tally, self.seed, self.draws)


def infer(
    evidence: Evidence,
    family: Family,
    columns: Sequence[Column],
    among: Mask | None = None,
    *,
    seed: int = 0,
    draws: int = DRAWS,
) -> Result:
    """A family's figures of some columns, for the population or the answers `among` it.

    The cells are split only by the columns given, so no labeler moves another's figure.
    """
    counts = tally(evidence, columns, among)
    return Result(counts, family(*counts.values), seed, draws)


class _Completions:
    """Draws of a population's totals. All figures share them but for the doubted parts."""

    def __init__(self, tally: Tally, seed: int, draws: int) -> None:
        self._tally, self._seed, self._draws = tally, seed, draws
        self._left = np.rint(tally.size - tally.labelled).astype(np.int64)
        # A part with no label has its stand-in's shares, with the weight of one label.
        self._weight = np.where(tally.labelled > 0, tally.effective, 1.0)
        self.totals = tally.totals(tally.size)

    def estimate(self, figure: Figure) -> Estimate:
        value = float(figure.value(self.totals))
        if not self._left.any():
            return Estimate.exact(value)
        moved = self.moved(figure)
        drawn = [figure.value(self._doubting(pulls(moved, sign)).T) for sign in (1, -1)]
        return Estimate.from_draws(value, np.concatenate(drawn), self._tally.margin, figure.limits)

    def moved(self, figure: Figure) -> Floats:
        """The figure after one more label, as parts x corners."""
        return figure.value(self._one_more).reshape(len(self._left), len(self._tally.corners))

    def _doubting(self, pull: Floats) -> Floats:
        """Totals (kinds x draws) with the strongest label, and one in each part that has none."""
        tally = self._tally
        unlabelled = tally.labelled == 0
        strongest = np.where(unlabelled | (self._left == 0), -np.inf, pull.max(axis=1)).argmax()
        totals = self._undoubted.copy()
        for part in {int(strongest), *np.flatnonzero(unlabelled).tolist()}:
            self._add(totals, part, None, np.subtract)
            self._add(totals, part, int(tally.corners[pull[part].argmax()]), np.add)
        return totals

    @cached_property
    def _undoubted(self) -> Floats:
        totals = np.repeat(self._tally.totals(self._tally.labelled)[:, None], self._draws, axis=1)
        for part in range(len(self._left)):
            self._add(totals, part, None, np.add)
        return totals

    def _add(self, totals: Floats, part: int, doubt: int | None, step: np.ufunc) -> None:
        """Add a part's unlabelled answers to `totals`, or take them out."""
        shape = self._tally.guess[part] * self._weight[part]
        if doubt is not None:
            shape[doubt] += 1
        outcomes = shape.nonzero()[0]
        labels, left = tuple(shape[outcomes].tolist()), int(self._left[part])
        kinds = self._tally.known[part] * len(shape) + outcomes
        counts = _complete(labels, left, self._draws, self._seed, part)
        for kind, each in zip(kinds.tolist(), counts, strict=True):
            step(totals[kind], each, out=totals[kind])

    @cached_property
    def _one_more(self) -> Floats:
        tally = self._tally
        parts, outcomes = tally.guess.shape
        label = tally.corners[:, None] == np.arange(outcomes)
        step = (self._left / (self._weight + 1))[:, None, None] * (label - tally.guess[:, None])
        moved = np.zeros((parts, len(label), len(self.totals) // outcomes, outcomes))
        moved[np.arange(parts), :, tally.known] = step
        return np.asarray(moved.reshape(-1, len(self.totals)) + self.totals)


@lru_cache(maxsize=256)
def _complete(labels: tuple[float, ...], left: int, draws: int, seed: int, part: int) -> Floats:
    """Outcomes x draws counts of `left` answers.

    Each part has a stream of its own, so a figure's interval is the same in every table.
    """
    if len(labels) == 1 or not left:
        return np.full((len(labels), 1), float(left))
    rng = np.random.default_rng([seed, part])
    gammas = rng.standard_gamma(labels, size=(draws, len(labels)))
    counts = rng.multinomial(left, gammas / gammas.sum(axis=1, keepdims=True))
    return counts.T.astype(np.float64, order="C")
