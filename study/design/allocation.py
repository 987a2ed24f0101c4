"""The two-arm design as pure functions: which answers of a shuffled population get labelled."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from study.design.strata import IntArray, Strata


def allocate(
    strata: Strata,
    uniform: IntArray,
    held: IntArray,
    n: int,
    disagreement_share: float,
    *,
    fresh: bool = False,
) -> IntArray:
    """Labels per stratum for a budget of `n`.

    `uniform` counts the uniform arm's answers per stratum, and `held` those of earlier batches.
    If `fresh`, the floors hold for the new answers alone, so that they are a sample by themselves.
    """
    size, spent = strata.size, held if fresh else 0 * held
    counts = np.maximum(uniform, held)
    cell_floor = np.array([cell.floor(n - int(spent.sum())) for cell in strata.cells])[strata.cell]
    cell_size = np.bincount(strata.cell, weights=size).astype(np.int64)[strata.cell]
    floor = np.minimum(size, spent - (-cell_floor * size // cell_size))
    disagrees = strata.disagrees
    wanted = uniform[disagrees].sum() + disagreement_share * (n - uniform.sum())
    need = size * np.array([cell.spread for cell in strata.cells])[strata.cell]

    left = n - int(counts.sum())
    # Emptiest first, because a small top-up or many groups may not reach every floor.
    while left and (below := counts < floor).any():
        counts[np.where(below, counts - spent, n).argmin()] += 1
        left -= 1
    short = min(max(ceil(round(wanted - counts[disagrees].sum(), 9)), 0), left)
    counts += _give(short, need, counts, np.where(disagrees, size, counts))
    counts += _give(n - int(counts.sum()), need, counts, size)
    return counts


def _give(labels: int, need: NDArray[np.float64], counts: IntArray, most: IntArray) -> IntArray:
    """Hand out labels one by one, each where it lowers the variance most.

    A stratum's claim falls with each label that it gets, so the largest can be taken at once.
    """
    room = np.minimum(most - counts, labels)
    claimant = np.repeat(np.arange(len(room)), room)
    held = counts[claimant] + np.arange(len(claimant)) - (np.cumsum(room) - room)[claimant]
    claims = need[claimant] / np.sqrt(held * (held + 1))
    return np.bincount(claimant[np.argsort(-claims, kind="stable")[:labels]], minlength=len(room))


def select(
    strata: Strata,
    order: IntArray,
    n: int,
    *,
    disagreement_share: float = 0.5,
    held: IntArray | None = None,
    uniform: int | None = None,
    fresh: bool = False,
) -> tuple[IntArray, NDArray[np.bool_]]:
    """The `n` sampled answers, and whether each is in the uniform arm.

    `order` is the shuffled population, and its first `uniform` answers (by default half the
    budget) are the uniform arm. A top-up passes the answers sampled so far as `held`.
    """
    uniform = n // 2 if uniform is None else uniform
    before = strata.count(order[:0] if held is None else held)
    # A top-up cannot pay for more of the uniform arm than its own size.
    while np.maximum(strata.count(order[:uniform]), before).sum() > n:
        uniform -= 1
    arm = strata.count(order[:uniform])
    counts = allocate(strata, arm, before, n, disagreement_share, fresh=fresh)
    along = strata.of[order]
    ranks = np.sort(
        np.concatenate([np.flatnonzero(along == h)[:count] for h, count in enumerate(counts)])
    )
    return order[ranks], ranks < uniform


def mark(
    strata: Strata,
    new: IntArray,
    held: IntArray,
    marked: IntArray,
    share: float,
    rng: np.random.Generator,
) -> NDArray[np.bool_]:
    """Which `new` answers join those `marked`, which stay a random `share` of each stratum."""
    due = np.ceil(np.round(share * (strata.count(new) + strata.count(held)), 9))
    marks = np.zeros(len(new), dtype=bool)
    for h, count in enumerate(due.astype(np.int64) - strata.count(marked)):
        marks[rng.permutation(np.flatnonzero(strata.of[new] == h))[: max(count, 0)]] = True
    return marks
