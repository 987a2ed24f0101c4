"""What each experiment found."""

from analysis.detectors.experiments import prompts, repetition, validity

TABLES = {
    "experiment_repetition": repetition.repetition,
    "experiment_verbosity": prompts.verbosity,
    "experiment_perturbation": prompts.perturbation,
    "experiment_confidence": prompts.confidence,
    "experiment_validity": validity.validity,
    "experiment_detectors": prompts.variant_detectors,
}
