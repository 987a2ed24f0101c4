"""Intervals by completion: draw each cell's unlabelled answers, and recompute the figure.

A cell's rate is drawn from an even mixture of the two Beta distributions behind the Clopper-Pearson
interval. Unlike a bootstrap, that keeps its width when all of a cell's labels agree.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from analysis.estimators.estimate import Estimate, Floats, Ints, Mask
from analysis.estimators.tally import Tally
from study.consensus import CORRECT, INCORRECT, REFUSE

DRAWS = 20_000
_ANCHORED_SHARE = 0.25


@dataclass(frozen=True)
class Totals:
    """Answers per class, each as an array of draws x sub-cells."""

    correct: Floats
    incorrect: Floats
    refuse: Floats


Statistic = Callable[[Totals], Mapping[str, Floats]]
Limits = Callable[[str], tuple[float, float]]


def unit_range(metric: str) -> tuple[float, float]:
    return (-1.0, 1.0) if "kappa" in metric else (0.0, 1.0)


def difference_range(metric: str) -> tuple[float, float]:
    low, high = unit_range(metric)
    return low - high, high - low


def complete(
    tally: Tally,
    statistic: Statistic,
    seed: int,
    *,
    three_classes: bool = False,
    anchor: Mask | None = None,
    limits: Limits = unit_range,
    draws: int = DRAWS,
) -> dict[str, Estimate]:
    """Estimate every metric of `statistic` for the population, with its interval.

    `anchor` is a labeler's flag per sub-cell. A quarter of the draws then doubt no cell in which
    the labeler was never wrong, without which a nearly perfect labeler is not covered.
    """
    point = tally.shares * tally.size[:, None]
    values = {name: float(each[0]) for name, each in statistic(_totals(point[None])).items()}
    if tally.withheld:
        values = dict.fromkeys(values, np.nan)
    if not tally.margin:
        return {name: Estimate.exact(value) for name, value in values.items()}

    def interval(name: str, drawn: Floats, margin: float = tally.margin) -> Estimate:
        return Estimate.from_draws(values[name], drawn, margin, limits(name))

    def draw(counts: Tally) -> Floats:
        return _draw(counts, three_classes, anchor, draws, seed)

    results = {name: interval(name, each) for name, each in statistic(_totals(draw(tally))).items()}
    if tally.open.any():
        none, every = (draw(tally.resolving_open_as(grade)) for grade in (CORRECT, INCORRECT))
        for name, rises in _directions(none.mean(axis=0), every.mean(axis=0), statistic).items():
            corners = (np.where(side[:, None], every, none) for side in (rises, ~rises))
            results[name] = results[name].spanning(
                interval(name, statistic(_totals(corner))[name]) for corner in corners
            )
    return results


def _totals(stacked: Floats) -> Totals:
    return Totals(stacked[..., CORRECT], stacked[..., INCORRECT], stacked[..., REFUSE])


def _directions(none: Floats, every: Floats, statistic: Statistic) -> dict[str, Mask]:
    """Per metric, the sub-cells in which it rises when open answers are hallucinations."""
    step = np.eye(len(none))[:, :, None] * (every - none) / 2
    middle = (none + every) / 2
    up, down = statistic(_totals(middle + step)), statistic(_totals(middle - step))
    return {name: up[name] > down[name] for name in up}


def _draw(tally: Tally, three_classes: bool, anchor: Mask | None, draws: int, seed: int) -> Floats:
    """Population totals, as draws x sub-cells x classes."""
    rng = np.random.default_rng(seed)
    shares, shape = tally.seen.T, (draws, len(tally.size))
    seen, left = shares * tally.effective, tally.size - tally.labelled
    added = np.zeros((3, *shape))
    if three_classes:
        others = seen[CORRECT] + seen[INCORRECT]
        refusals = _successes(rng, seen[REFUSE], others, left, rng.random(shape) < 0.5)
        added[REFUSE], left = refusals, left - refusals
    coin = rng.random(shape) < 0.5
    if anchor is not None:
        coin[: int(draws * _ANCHORED_SHARE)] = anchor
    added[INCORRECT] = _successes(rng, seen[INCORRECT], seen[CORRECT], left, coin)
    added[CORRECT] = left - added[INCORRECT]
    added += (shares * tally.labelled)[:, None]
    return added.transpose(1, 2, 0)


def _successes(rng: np.random.Generator, yes: Floats, no: Floats, left: Ints, coin: Mask) -> Ints:
    # NumPy defines Gamma(0) as 0, and the coin keeps one of the two shapes at 1 or more.
    for_yes, for_no = rng.standard_gamma(yes + coin), rng.standard_gamma(no + ~coin)
    return np.asarray(rng.binomial(left, for_yes / (for_yes + for_no)))
