"""Detectors, length, refusals and abstention."""

from analysis.tables import abstention, labelers
from analysis.tables.detectors import evaluation, length
from analysis.tables.rows import Declaration

TABLES: dict[str, Declaration] = {
    "detectors": Declaration("Detectors under each labeler", evaluation.detectors),
    "detector_changes": Declaration("What a change of labeler does", evaluation.detector_changes),
    "detector_ranks": Declaration("Detectors' ranks by AUROC", evaluation.detector_ranks),
    "rank_correlation": Declaration(
        "How alike labelers rank the detectors", evaluation.rank_correlation
    ),
    "detector_shots": Declaration("Few-shot beside zero-shot", evaluation.detector_shots),
    "length_baseline": Declaration("Does it beat length?", length.length_baseline),
    "length_correlation": Declaration("Detectors against length", length.length_correlation, False),
    "within_length": Declaration("AUROC within length bands", length.within_length),
    "length_bands": Declaration("AUROC in each length band", length.length_band_aurocs),
    "within_question": Declaration("AUROC within questions", length.within_question, False),
    "rouge_by_length": Declaration("ROUGE against answer length", labelers.rouge_by_length, False),
    "length_by_label": Declaration("Answer length by label", labelers.length_by_label),
    "errors_by_length": Declaration("Labelers' errors by answer length", labelers.errors_by_length),
    "metric_labelers": Declaration("Metrics as labelers", labelers.metric_labelers),
    "refusals": Declaration("Refusals per system", abstention.refusals),
    "detector_refusals": Declaration(
        "Detectors under each refusal policy", evaluation.detector_refusals
    ),
    "abstention": Declaration("Right, wrong and abstained", abstention.abstention),
    "abstention_scores": Declaration("Scores under each reward rule", abstention.abstention_scores),
    "abstention_crossings": Declaration(
        "Penalties at which systems swap", abstention.abstention_crossings
    ),
    "risk_coverage": Declaration("Risk and coverage of abstaining", abstention.risk_coverage),
}
