"""The detectors. A new one is a function of `DetectorInput` and one line in `DETECTORS`."""

from collections.abc import Callable
from dataclasses import dataclass

from pipeline.detectors import length, likelihood, semantic, spectral
from pipeline.detectors.inputs import DetectorInput, NoScoreError


@dataclass(frozen=True)
class Detector:
    """A scoring function. A `single` one reads one generation, and so scores each draw too."""

    score: Callable[[DetectorInput], float]
    single: bool = False
    needs_clusters: bool = False


DETECTORS = {
    "perplexity": Detector(likelihood.perplexity, single=True),
    "ln_entropy": Detector(likelihood.ln_entropy),
    "semantic_entropy": Detector(semantic.semantic_entropy, needs_clusters=True),
    "discrete_semantic_entropy": Detector(semantic.discrete_semantic_entropy, needs_clusters=True),
    "eigenscore": Detector(spectral.eigenscore),
    "logdet": Detector(spectral.logdet, single=True),
    "erank": Detector(spectral.erank, single=True),
    "len": Detector(length.length, single=True),
    "mean_len": Detector(length.mean_length),
    "std_len": Detector(length.std_length),
}
