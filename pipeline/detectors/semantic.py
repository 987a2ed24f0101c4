"""Semantic Entropy (Farquhar et al., 2024): the entropy over the draws' clusters of meaning."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, softmax

from pipeline.detectors.inputs import DetectorInput
from pipeline.detectors.likelihood import mean_logprob

Entails = Callable[[Sequence[tuple[str, str]]], Sequence[bool]]
"""Tells, for each (premise, hypothesis), whether the first entails the second."""


def semantic_entropy(given: DetectorInput) -> float:
    """The clusters' entropy, each draw weighted by exp of its mean token log-probability."""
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
