"""Detectors, length, refusals and abstention."""

from analysis.tables.detectors import abstention, evaluation
from analysis.tables.rows import Entry

TABLES: dict[str, Entry] = {
    "detectors": Entry("Detectors under each labeler", evaluation.detectors),
    "detector_changes": Entry("What a change of labeler does", evaluation.detector_changes),
    "detector_ranks": Entry("Detectors' ranks by AUROC", evaluation.detector_ranks),
    "rank_correlation": Entry("How alike labelers rank the detectors", evaluation.rank_correlation),
    "detector_shots": Entry("Few-shot beside zero-shot", evaluation.detector_shots),
    "refusals": Entry("Refusals per system", abstention.refusals),
    "detector_refusals": Entry("Detectors under each refusal policy", evaluation.detector_refusals),
    "abstention": Entry("Right, wrong and abstained", abstention.abstention),
    "abstention_scores": Entry("Scores under each reward rule", abstention.abstention_scores),
    "abstention_crossings": Entry(
        "Penalties at which systems swap", abstention.abstention_crossings
    ),
    "risk_coverage": Entry("Risk and coverage of abstaining", abstention.risk_coverage),
}
