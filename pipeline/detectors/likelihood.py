"""Detectors that read the model's log-probabilities, taken before temperature."""

import numpy as np

from pipeline.detectors.evidence import Evidence, UndefinedError
from study import Generation


def mean_logprob(generation: Generation) -> float:
    """Return the mean log-probability of a generation's tokens."""
    if generation.tokens == 0:
        raise UndefinedError("the answer is empty")
    if generation.logprobs is None:
        raise UndefinedError("the endpoint gave no log-probabilities")
    return float(np.mean(generation.logprobs, dtype=np.float64))


def perplexity(evidence: Evidence) -> float:
    """exp of minus the answer's mean token log-probability."""
    return float(np.exp(-mean_logprob(evidence.answer)))


def ln_entropy(evidence: Evidence) -> float:
    """Minus the mean, over draws, of each draw's mean token log-probability."""
    return -float(np.mean([mean_logprob(evidence.draws[n]) for n in evidence.written(1)]))
