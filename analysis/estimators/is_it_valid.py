"""The Is-It-Valid reduction (Kalai et al., 2025, Theorem 1), with one valid response a prompt."""

import numpy as np
import scipy

from analysis.estimators.estimate import Floats
from analysis.estimators.linearised import Linear, mean


def is_it_valid(logprobs: Floats) -> dict[str, Linear]:
    """From prompts x responses log-probabilities, the valid response first.

    The model is restricted to these responses, because the theorem needs a finite set of errors.
    """
    shares, errors = scipy.special.softmax(logprobs, axis=1), logprobs.shape[1] - 1
    accepted, weights = shares > 1 / errors, np.ones(len(shares))
    classification = mean((~accepted[:, 0] + accepted[:, 1:].mean(axis=1)) / 2, weights)
    gap = mean((shares * accepted).sum(axis=1) - accepted[:, 0], weights)
    miscalibration = gap * (1.0 if gap.value >= 0 else -1.0)
    return {
        "classification_error": classification,
        "generation_error": mean(1 - shares[:, 0], weights),
        "miscalibration": miscalibration,
        "bound": classification * 2.0 - miscalibration - 1 / errors,
    }
