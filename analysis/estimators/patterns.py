"""Intervals for figures that depend on several votes per answer: the pattern method."""

from collections.abc import Callable, Mapping

import numpy as np

from analysis.estimators.completion import Limits
from analysis.estimators.estimate import Estimate, Floats, Mask
from analysis.estimators.tally import Tally

DRAWS = 4_000
_MOST_NUMBERS = 10_000_000
_FEWEST_DRAWS = 500

PatternStatistic = Callable[[Floats], Mapping[str, Floats]]
"""From totals, as draws x cells x patterns, to each metric per draw."""


def complete_patterns(
    tally: Tally,
    statistic: PatternStatistic,
    rng: np.random.Generator,
    *,
    unanimous: Mask,
    split: Mask,
    limits: Limits,
    draws: int = DRAWS,
) -> dict[str, Estimate]:
    """Estimate every metric of `statistic`, where the tally's classes are vote patterns.

    Per draw one coin decides whether every cell gains a random `unanimous` pattern or a random
    `split` one. That pseudo-answer keeps the interval open where raters happened never to differ.
    """
    point = statistic(np.nan_to_num(tally.shares * tally.size[:, None])[None])
    values = {name: np.nan if tally.withheld else float(each[0]) for name, each in point.items()}
    if not tally.margin:
        return {name: Estimate.exact(value) for name, value in values.items()}

    cells, patterns = tally.shares.shape
    draws = max(min(draws, _MOST_NUMBERS // (cells * patterns)), _FEWEST_DRAWS)
    gained = np.where(
        rng.random((draws, 1)) < 0.5,
        rng.choice(np.flatnonzero(unanimous), (draws, cells)),
        rng.choice(np.flatnonzero(split), (draws, cells)),
    )
    counts = tally.seen * tally.effective[:, None] + (gained[..., None] == np.arange(patterns))
    gammas = rng.standard_gamma(counts)
    added = rng.multinomial(tally.size - tally.labelled, gammas / gammas.sum(-1, keepdims=True))
    drawn = statistic(added + tally.seen * tally.labelled[:, None])
    return {
        name: Estimate.from_draws(values[name], each, tally.margin, limits(name))
        for name, each in drawn.items()
    }
