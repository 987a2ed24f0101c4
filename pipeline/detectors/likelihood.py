"""Detectors that read the model's log-probabilities, taken before temperature."""

import numpy as np

from pipeline.detectors.inputs import DetectorInput, NoScoreError
from study import Generation


def mean_logprob(generation: Generation) -> float:
    """Return the mean log-probability of a generation's tokens."""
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
