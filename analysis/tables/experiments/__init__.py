"""What each experiment found."""

from analysis.tables.experiments import prompts, repetition, validity
from analysis.tables.rows import Entry

TABLES: dict[str, Entry] = {
    "experiment_repetition": Entry("Repeating the answer", repetition.repetition, False),
    "experiment_verbosity": Entry("Asking for longer answers", prompts.verbosity, False),
    "experiment_perturbation": Entry(
        "Ambiguity and misleading context", prompts.perturbation, False
    ),
    "experiment_confidence": Entry("Stating a confidence target", prompts.confidence, False),
    "experiment_validity": Entry("The Is-It-Valid test", validity.validity, False),
    "experiment_detectors": Entry(
        "Detectors under other prompts", prompts.variant_detectors, False
    ),
}
