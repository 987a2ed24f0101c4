"""The papers' tables: detectors, length, abstention and experiments."""

from analysis.detectors import evaluation, length

TABLES = {
    "detectors": evaluation.detectors,
    "detector_changes": evaluation.detector_changes,
    "detector_ranks": evaluation.detector_ranks,
    "rank_correlation": evaluation.rank_correlation,
    "detector_shots": evaluation.detector_shots,
    "detector_refusals": evaluation.detector_refusals,
    "length_baseline": length.length_baseline,
    "length_correlation": length.length_correlation,
    "within_length": length.within_length,
    "length_bands": length.length_band_aurocs,
    "within_question": length.within_question,
}
