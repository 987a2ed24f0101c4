"""Detectors that read the eigenvalues of a Gram matrix of centred middle-layer states."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from pipeline.detectors.evidence import Evidence, UndefinedError
from study import Generation

RIDGE = 0.001
_NO_STATES = "an endpoint gives no hidden states"


def eigenscore(evidence: Evidence) -> float:
    """The mean log eigenvalue of the draws' last tokens' Gram matrix (Chen et al., 2024)."""
    evidence.written(2)
    if evidence.answer.draw_gram is None:
        raise UndefinedError(_NO_STATES)
    return _mean_log(_eigenvalues(evidence.answer.draw_gram))


def logdet(evidence: Evidence) -> float:
    """The mean log eigenvalue of the answer's tokens' Gram matrix (Sriramanan et al., 2024)."""
    return _mean_log(_token_eigenvalues(evidence.answer))


def erank(evidence: Evidence) -> float:
    """exp of the entropy of the same eigenvalues, normalised to sum 1."""
    eigenvalues = _token_eigenvalues(evidence.answer)
    return float(np.exp(entr(eigenvalues / eigenvalues.sum()).sum()))


def _token_eigenvalues(generation: Generation) -> NDArray[np.float64]:
    if generation.tokens == 0:
        raise UndefinedError("the answer is empty")
    if generation.token_gram is None:
        raise UndefinedError("no states are kept for this draw" if generation.draw else _NO_STATES)
    return _eigenvalues(generation.token_gram)


def _eigenvalues(gram: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isfinite(gram).all():
        raise UndefinedError("the hidden states are not finite")
    # Rounding leaves the zero eigenvalues of repeated rows slightly negative.
    return np.linalg.eigvalsh(gram).clip(min=0.0).astype(np.float64)


def _mean_log(eigenvalues: NDArray[np.float64]) -> float:
    return float(np.log(eigenvalues + RIDGE).mean())
