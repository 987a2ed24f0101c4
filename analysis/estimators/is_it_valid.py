"""The Is-It-Valid reduction (Kalai et al., 2025, Theorem 1), with one valid response a prompt."""

import scipy

from analysis.estimators.estimate import Floats
from analysis.estimators.linearised import Linear, mean


def is_it_valid(logprobs: Floats) -> dict[str, Linear]:
    """From prompts x responses log-probabilities, the valid response first.

    The model is restricted to these responses, because the theorem needs a finite set of errors.
    """
    shares, errors = scipy.special.softmax(logprobs, axis=1), logprobs.shape[1] - 1
    accepted = shares > 1 / errors
    classification = mean((~accepted[:, 0] + accepted[:, 1:].mean(axis=1)) / 2)
    gap = mean((shares * accepted).sum(axis=1) - accepted[:, 0])
    miscalibration = gap * (1.0 if gap.value >= 0 else -1.0)
    return {
        "classification_error": classification,
        "generation_error": mean(1 - shares[:, 0]),
        "miscalibration": miscalibration,
        "bound": classification * 2.0 - miscalibration - 1 / errors,
    }
