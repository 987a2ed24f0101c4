"""The detectors. A new one is a function of `DetectorInput` and one line in `DETECTORS`.

Lengths are in the generator's tokens, and log-probabilities are taken before temperature. A Gram
matrix is that of centred middle-layer states.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, softmax

from study import Generation

Entails = Callable[[Sequence[tuple[str, str]]], Sequence[bool]]
"""Tells, for each (premise, hypothesis), whether the first entails the second."""
RIDGE = 0.001
_NO_STATES = "an endpoint gives no hidden states"


class NoScoreError(Exception):
    """The score does not exist for this answer; the message is stored as the reason."""


@dataclass(frozen=True)
class DetectorInput:
    """The generation being scored, the question's draws, and each draw's cluster of meaning."""

    answer: Generation
    draws: Sequence[Generation] = ()
    clusters: Sequence[int] = ()

    def at_least(self, count: int) -> Sequence[Generation]:
        """Return the draws, if there are enough."""
        if not self.draws:
            raise NoScoreError("no draws were generated")
        if len(self.draws) < count:
            raise NoScoreError(f"fewer than {count} draws were generated")
        return self.draws

    def written(self, count: int) -> list[int]:
        """Return where the draws with a token are. An empty one has no probability or state."""
        places = [n for n, draw in enumerate(self.at_least(count)) if draw.tokens != 0]
        if len(places) < count:
            raise NoScoreError("too many of the draws are empty")
        return places


def length(given: DetectorInput) -> float:
    return float(_tokens(given.answer))


def mean_length(given: DetectorInput) -> float:
    return float(np.mean([_tokens(draw) for draw in given.at_least(1)]))


def std_length(given: DetectorInput) -> float:
    """The standard deviation of the draws' lengths, dividing by their number."""
    return float(np.std([_tokens(draw) for draw in given.at_least(2)]))


def _tokens(generation: Generation) -> int:
    if generation.tokens is None:
        raise NoScoreError("the endpoint gave no token count")
    return generation.tokens


def mean_logprob(generation: Generation) -> float:
    if generation.tokens == 0:
        raise NoScoreError("the answer is empty")
    if generation.logprobs is None:
        raise NoScoreError("the endpoint gave no log-probabilities")
    return float(np.mean(generation.logprobs, dtype=np.float64))


def perplexity(given: DetectorInput) -> float:
    """exp of minus the answer's mean token log-probability."""
    return float(np.exp(-mean_logprob(given.answer)))


def ln_entropy(given: DetectorInput) -> float:
    """Minus the mean, over draws, of each draw's mean token log-probability."""
    return -float(np.mean([mean_logprob(given.draws[n]) for n in given.written(1)]))


def semantic_entropy(given: DetectorInput) -> float:
    """The entropy over clusters of meaning, by the draws' likelihood (Farquhar et al., 2024)."""
    written = given.written(2)
    weights = softmax([mean_logprob(given.draws[n]) for n in written])
    return _entropy(np.bincount([given.clusters[n] for n in written], weights))


def discrete_semantic_entropy(given: DetectorInput) -> float:
    """The clusters' entropy with equal weights for the draws, which needs no probabilities."""
    given.at_least(2)
    return _entropy(np.bincount(given.clusters))


def cluster(groups: Sequence[Sequence[str]], entails: Entails) -> list[list[int]]:
    """Give each text of each group the number of its cluster.

    Greedy: a text joins the first cluster whose first member it entails both ways, and equal
    texts always share a cluster. Round n settles cluster n of every group at once, which gives
    the same clusters as going text by text, and gives the model large batches.
    """
    numbers: list[dict[str, int]] = [{} for _ in groups]
    unplaced = [list(dict.fromkeys(texts)) for texts in groups]
    number = 0
    while any(unplaced):
        candidates = [(n, texts[0], text) for n, texts in enumerate(unplaced) for text in texts[1:]]
        # The shorter text seldom entails the longer, so asking that first saves most reverse asks.
        for longer_first in (False, True):
            pairs = [sorted(pair, key=len)[:: -1 if longer_first else 1] for _, *pair in candidates]
            holds = entails([(premise, hypothesis) for premise, hypothesis in pairs])
            candidates = [each for each, held in zip(candidates, holds, strict=True) if held]
        for n, _, text in candidates:
            numbers[n][text] = number
        for placed, texts in zip(numbers, unplaced, strict=True):
            placed.update(dict.fromkeys(texts[:1], number))
            texts[:] = [text for text in texts if text not in placed]
        number += 1
    return [[placed[text] for text in texts] for placed, texts in zip(numbers, groups, strict=True)]


def _entropy(masses: NDArray[np.number]) -> float:
    # Sorted, so that equal partitions tie exactly, whatever the order of their clusters.
    return float(entr(np.sort(masses) / masses.sum()).sum()) + 0.0


def eigenscore(given: DetectorInput) -> float:
    """The mean log eigenvalue of the draws' last tokens' Gram matrix (Chen et al., 2024)."""
    given.written(2)
    if given.answer.draw_gram is None:
        raise NoScoreError(_NO_STATES)
    return float(np.log(_eigenvalues(given.answer.draw_gram) + RIDGE).mean())


def logdet(given: DetectorInput) -> float:
    """The mean log eigenvalue of the answer's tokens' Gram matrix (Sriramanan et al., 2024)."""
    return float(np.log(_token_eigenvalues(given.answer) + RIDGE).mean())


def erank(given: DetectorInput) -> float:
    """exp of the entropy of the answer's tokens' Gram eigenvalues, normalised to sum 1."""
    eigenvalues = _token_eigenvalues(given.answer)
    return float(np.exp(entr(eigenvalues / eigenvalues.sum()).sum()))


def _token_eigenvalues(generation: Generation) -> NDArray[np.float64]:
    if generation.tokens == 0:
        raise NoScoreError("the answer is empty")
    if generation.token_gram is None:
        raise NoScoreError("no states are kept for this draw" if generation.draw else _NO_STATES)
    return _eigenvalues(generation.token_gram)


def _eigenvalues(gram: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isfinite(gram).all():
        raise NoScoreError("the hidden states are not finite")
    # Rounding leaves the zero eigenvalues of repeated rows slightly negative.
    return np.linalg.eigvalsh(gram).clip(min=0.0).astype(np.float64)


@dataclass(frozen=True)
class Detector:
    """A scoring function. A `single` one reads one generation, and so scores each draw too."""

    score: Callable[[DetectorInput], float]
    single: bool = False
    needs_clusters: bool = False


DETECTORS = {
    "perplexity": Detector(perplexity, single=True),
    "ln_entropy": Detector(ln_entropy),
    "semantic_entropy": Detector(semantic_entropy, needs_clusters=True),
    "discrete_semantic_entropy": Detector(discrete_semantic_entropy, needs_clusters=True),
    "eigenscore": Detector(eigenscore),
    "logdet": Detector(logdet, single=True),
    "erank": Detector(erank, single=True),
    "len": Detector(length, single=True),
    "mean_len": Detector(mean_length),
    "std_len": Detector(std_length),
}
