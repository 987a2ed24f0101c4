"""Agreement between raters, weighted to the population.

Votes are an answers x raters matrix of class codes, negative where a rater gave none.
"""

from collections.abc import Callable
from itertools import combinations, product

import numpy as np

from analysis.estimators import patterns
from analysis.estimators.estimate import Codes, Floats, Ints, Mask, ratio
from analysis.estimators.tally import Evidence, tally
from analysis.estimators.validity import Result

Coefficients = Callable[[Codes, Floats, int], dict[str, Floats]]
"""From patterns x raters votes, weights (.. x patterns) and the number of classes."""

_MOST_PSEUDO_PATTERNS = 81


def cohen(votes: Codes, weights: Floats, classes: int) -> dict[str, Floats]:
    """Cohen's (1960) kappa and the raw agreement of two raters."""
    first, second = (_one_hot(votes[:, rater], classes) for rater in (0, 1))
    both = (votes >= 0).all(axis=1, keepdims=True)
    total = weights @ both
    observed = ratio(weights @ (first * second).sum(axis=1), total[..., 0])
    shares = ratio(weights @ (first * both), total) * ratio(weights @ (second * both), total)
    return {"cohen_kappa": _beyond_chance(observed, shares.sum(axis=-1)), "raw_agreement": observed}


def fleiss(votes: Codes, weights: Floats, classes: int) -> dict[str, Floats]:
    """Fleiss' (1971) kappa, for answers that all have the same number of votes."""
    observed, shares = _pairs_and_shares(*_pairable(votes, weights, classes))
    return {"fleiss_kappa": _beyond_chance(observed, (shares**2).sum(axis=-1))}


def all_raters(votes: Codes, weights: Floats, classes: int) -> dict[str, Floats]:
    """Krippendorff's nominal alpha, Gwet's (2008) AC1 and raw agreement."""
    counts, weights = _pairable(votes, weights, classes)
    cast = counts.sum(axis=1)
    values = weights @ counts
    total = values.sum(axis=-1)
    differing = weights @ ((cast**2 - (counts**2).sum(axis=1)) / (cast - 1))
    by_chance = total**2 - (values**2).sum(axis=-1)
    observed, shares = _pairs_and_shares(counts, weights)
    return {
        "krippendorff_alpha": 1
        - ratio(ratio((total - 1) * differing, total**2), ratio(by_chance, total**2)),
        "gwet_ac1": _beyond_chance(observed, (shares * (1 - shares)).sum(axis=-1) / (classes - 1)),
        "raw_agreement": observed,
    }


def mean_cohen(pairs: list[tuple[int, int]]) -> Coefficients:
    """The mean of Cohen's kappa over some pairs of raters."""

    def coefficients(votes: Codes, weights: Floats, classes: int) -> dict[str, Floats]:
        kappas = [cohen(votes[:, pair], weights, classes)["cohen_kappa"] for pair in pairs]
        return {"mean_cohen_kappa": np.mean(kappas, axis=0)}

    return coefficients


def usual_votes(votes: Codes) -> int:
    """The commonest number of votes on an answer, among those with two or more."""
    return 2 + int(np.bincount((votes >= 0).sum(axis=1), minlength=3)[2:].argmax())


def overlapping_pairs(votes: Codes) -> list[tuple[int, int]]:
    shared = (votes >= 0).T.astype(np.float64) @ (votes >= 0)
    return [(a, b) for a, b in combinations(range(votes.shape[1]), 2) if shared[a, b]]


def estimate_agreement(
    evidence: Evidence,
    votes: Codes,
    coefficients: Coefficients,
    classes: int,
    *,
    among: Mask | None = None,
    seed: int = 0,
    draws: int = patterns.DRAWS,
) -> Result:
    """Population coefficients from the `votes` on each of `evidence.rows`."""
    rng = np.random.default_rng(seed)
    pseudo = _pseudo_patterns(votes.shape[1], usual_votes(votes), classes, rng)
    known, index = _distinct(np.concatenate([pseudo, np.maximum(votes, -1)]))
    is_pseudo = np.isin(np.arange(len(known)), index[: len(pseudo)])
    unanimous = (_one_hot(known, classes).sum(axis=1) > 0).sum(axis=1) == 1
    parts = np.zeros_like(evidence.cells) if among is None else among - 1
    counts = tally(evidence, parts, index[len(pseudo) :], len(known))
    estimates = patterns.complete_patterns(
        counts,
        lambda totals: coefficients(known, totals.sum(axis=1), classes),
        rng,
        unanimous=is_pseudo & unanimous,
        split=is_pseudo & ~unanimous,
        limits=lambda metric: (0.0 if metric == "raw_agreement" else -1.0, 1.0),
        draws=draws,
    )
    return Result(estimates, counts)


def _distinct(votes: Codes) -> tuple[Codes, Ints]:
    """The distinct rows and each row's place among them, without sorting a million rows whole."""
    index = np.zeros(len(votes), dtype=np.int64)
    for column in votes.T:
        codes = index * 4 + column + 1
        index = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
    known = np.empty((index.max() + 1, votes.shape[1]), dtype=np.int8)
    known[index] = votes
    return known, index


def _pseudo_patterns(raters: int, cast: int, classes: int, rng: np.random.Generator) -> Codes:
    """Patterns of `cast` votes: all of them, or where there are too many, a random choice."""
    if cast == raters and classes**raters <= _MOST_PSEUDO_PATTERNS:
        return np.array(list(product(range(classes), repeat=raters)), dtype=np.int8)
    votes = rng.integers(classes, size=(_MOST_PSEUDO_PATTERNS, raters), dtype=np.int8)
    votes[:classes] = np.arange(classes)[:, None]
    votes[:, cast:] = -1
    return np.asarray(rng.permuted(votes, axis=1))


def _one_hot(votes: Codes, classes: int) -> Floats:
    return np.asarray(votes[..., None] == np.arange(classes), dtype=np.float64)


def _pairable(votes: Codes, weights: Floats, classes: int) -> tuple[Floats, Floats]:
    """Votes per class, and the weights, of the patterns that have two votes or more."""
    counts = _one_hot(votes, classes).sum(axis=1)
    keep = counts.sum(axis=1) >= 2
    return counts[keep], weights[..., keep]


def _pairs_and_shares(counts: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean share of agreeing pairs of votes, and the mean share of each class."""
    cast = counts.sum(axis=1, keepdims=True)
    total = weights.sum(axis=-1, keepdims=True)
    agreeing = (counts * (counts - 1) / (cast * (cast - 1))).sum(axis=1)
    return ratio(weights @ agreeing, total[..., 0]), ratio(weights @ (counts / cast), total)


def _beyond_chance(observed: Floats, chance: Floats) -> Floats:
    return ratio(observed - chance, 1 - chance)
