"""The length baselines, in the generator's tokens."""

import numpy as np

from pipeline.detectors.evidence import Evidence, UndefinedError
from study import Generation


def length(evidence: Evidence) -> float:
    """The answer's length."""
    return float(_tokens(evidence.answer))


def mean_length(evidence: Evidence) -> float:
    """The mean of the draws' lengths."""
    return float(np.mean([_tokens(draw) for draw in evidence.at_least(1)]))


def std_length(evidence: Evidence) -> float:
    """The standard deviation of the draws' lengths, dividing by their number."""
    return float(np.std([_tokens(draw) for draw in evidence.at_least(2)]))


def _tokens(generation: Generation) -> int:
    if generation.tokens is None:
        raise UndefinedError("the endpoint gave no token count")
    return generation.tokens
