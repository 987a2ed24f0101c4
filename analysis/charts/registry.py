"""Every chart by name, for the dashboard, the HTML report and `report --chart` alike."""

from collections.abc import Callable
from functools import partial

from analysis.charts import of_detectors, of_groups, of_labelers, of_raters
from analysis.charts.source import ChartSource, Picture

_SUFFIXES = ("", "_classes", "_scale")

CHARTS: dict[str, Callable[[ChartSource], Picture]] = {
    **{f"validity{x}": partial(of_labelers.validity, f"validity{x}") for x in _SUFFIXES},
    **{f"comparison{x}": partial(of_labelers.differences, f"comparison{x}") for x in _SUFFIXES},
    "by_class": of_labelers.by_class,
    "by_subgroup": of_labelers.by_subgroup,
    "human_level": of_labelers.beside_a_person,
    **{name: partial(of_labelers.confusion, name) for name in ("confusion", "confusion_classes")},
    "grade_curve": of_labelers.grades,
    "thresholds": of_labelers.thresholds,
    "judges": of_labelers.judges,
    "bias": of_labelers.bias,
    "probes": of_labelers.probes,
    "routing": of_labelers.routing,
    "leaderboard": of_groups.leaderboard,
    "holdout": of_labelers.revisions,
    "flags": partial(of_labelers.own_figures, "flags", "Share of answers"),
    "verdict_shares": partial(of_labelers.own_figures, "verdict_shares", "By its own verdicts"),
    "position": partial(of_labelers.own_figures, "position", "Share of verdicts"),
    "systems": of_groups.systems,
    "system_differences": of_groups.system_differences,
    "waves": of_groups.waves,
    "wave_comparison": of_groups.wave_comparison,
    "plan": of_groups.plan,
    "agreement": partial(of_raters.pairs, "agreement"),
    "labeler_agreement": partial(of_raters.pairs, "labeler_agreement"),
    "annotators": of_raters.annotators,
    "annotator_confusion": of_raters.annotator_confusion,
    "detectors": of_detectors.detectors,
    "abstention": of_detectors.abstention,
    "risk_coverage": of_detectors.risk_coverage,
}
