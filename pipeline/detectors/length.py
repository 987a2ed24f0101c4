"""The length baselines, in the generator's tokens."""

import numpy as np

from pipeline.detectors.inputs import DetectorInput, NoScoreError
from study import Generation


def length(given: DetectorInput) -> float:
    """The answer's length."""
    return float(_tokens(given.answer))


def mean_length(given: DetectorInput) -> float:
    """The mean of the draws' lengths."""
    return float(np.mean([_tokens(draw) for draw in given.at_least(1)]))


def std_length(given: DetectorInput) -> float:
    """The standard deviation of the draws' lengths, dividing by their number."""
    return float(np.std([_tokens(draw) for draw in given.at_least(2)]))


def _tokens(generation: Generation) -> int:
    if generation.tokens is None:
        raise NoScoreError("the endpoint gave no token count")
    return generation.tokens
