"""Detectors that read the eigenvalues of a Gram matrix of centred middle-layer states."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from pipeline.detectors.inputs import DetectorInput, NoScoreError
from study import Generation

RIDGE = 0.001
_NO_STATES = "an endpoint gives no hidden states"


def eigenscore(given: DetectorInput) -> float:
    """The mean log eigenvalue of the draws' last tokens' Gram matrix (Chen et al., 2024)."""
    given.written(2)
    if given.answer.draw_gram is None:
        raise NoScoreError(_NO_STATES)
    return _mean_log(_eigenvalues(given.answer.draw_gram))


def logdet(given: DetectorInput) -> float:
    """The mean log eigenvalue of the answer's tokens' Gram matrix (Sriramanan et al., 2024)."""
    return _mean_log(_token_eigenvalues(given.answer))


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


def _mean_log(eigenvalues: NDArray[np.float64]) -> float:
    return float(np.log(eigenvalues + RIDGE).mean())
