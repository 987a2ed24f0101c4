"""Detectors, length, refusals and abstention."""

from analysis.tables.detectors import abstention, evaluation, labelers, length
from analysis.tables.rows import Entry

TABLES: dict[str, Entry] = {
    "detectors": Entry("Detectors under each labeler", evaluation.detectors),
    "detector_changes": Entry("What a change of labeler does", evaluation.detector_changes),
    "detector_ranks": Entry("Detectors' ranks by AUROC", evaluation.detector_ranks),
    "rank_correlation": Entry("How alike labelers rank the detectors", evaluation.rank_correlation),
    "detector_shots": Entry("Few-shot beside zero-shot", evaluation.detector_shots),
    "length_baseline": Entry("Does it beat length?", length.length_baseline),
    "length_correlation": Entry("Detectors against length", length.length_correlation, False),
    "within_length": Entry("AUROC within length bands", length.within_length),
    "length_bands": Entry("AUROC in each length band", length.length_band_aurocs),
    "within_question": Entry("AUROC within questions", length.within_question, False),
    "rouge_by_length": Entry("ROUGE against answer length", labelers.rouge_by_length, False),
    "length_by_label": Entry("Answer length by label", labelers.length_by_label),
    "errors_by_length": Entry("Labelers' errors by answer length", labelers.errors_by_length),
    "metric_labelers": Entry("Metrics as labelers", labelers.metric_labelers),
    "refusals": Entry("Refusals per system", abstention.refusals),
    "detector_refusals": Entry("Detectors under each refusal policy", evaluation.detector_refusals),
    "abstention": Entry("Right, wrong and abstained", abstention.abstention),
    "abstention_scores": Entry("Scores under each reward rule", abstention.abstention_scores),
    "abstention_crossings": Entry(
        "Penalties at which systems swap", abstention.abstention_crossings
    ),
    "risk_coverage": Entry("Risk and coverage of abstaining", abstention.risk_coverage),
}
