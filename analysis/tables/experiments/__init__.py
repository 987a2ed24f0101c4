"""What each experiment found."""

from analysis.tables.experiments import prompts, repetition, validity
from analysis.tables.rows import Declaration

TABLES: dict[str, Declaration] = {
    "experiment_repetition": Declaration("Repeating the answer", repetition.repetition, False),
    "experiment_verbosity": Declaration("Asking for longer answers", prompts.verbosity, False),
    "experiment_perturbation": Declaration(
        "Ambiguity and misleading context", prompts.perturbation, False
    ),
    "experiment_confidence": Declaration("Stating a confidence target", prompts.confidence, False),
    "experiment_validity": Declaration("The Is-It-Valid test", validity.validity, False),
    "experiment_detectors": Declaration(
        "Detectors under other prompts", prompts.variant_detectors, False
    ),
}
