"""Every table by name. A new table is one declared function and one line here."""

from dataclasses import replace

import numpy as np

from analysis.detectors import OF_ABSTAINING, OF_DETECTORS, OF_EXPERIMENTS, OF_LABELERS
from analysis.evidence import Context
from analysis.planning import plan
from analysis.tables import (
    agreement,
    checks,
    choosing,
    contrasts,
    corrected,
    design,
    human_level,
    leaderboard,
    metric_sets,
    position,
    probes,
    thresholds,
    validity,
)
from analysis.tables.needs import SCORES, SECOND_LABELER, SUMMED_UP
from analysis.tables.table import Declaration, Table, declared_in
from study import UserError

TABLES: dict[str, Declaration] = {
    "population": validity.population,
    "corrected": corrected.corrected,
    "corrected_differences": corrected.corrected_differences,
    "agreement": agreement.agreement,
    "human_level": human_level.human_level,
    **validity.AGAINST_CONSENSUS,
    "confusion": validity.confusion,
    "confusion_classes": validity.confusion_classes,
    "grade_curve": validity.grade_curve,
    **declared_in(position, probes, choosing, leaderboard),
    "system_comparison": contrasts.system_comparison,
    "system_differences": contrasts.system_differences,
    "waves": corrected.waves,
    "wave_comparison": contrasts.wave_comparison,
    "unjudged": validity.unjudged_answers,
    "refusal_policies": validity.refusal_policies,
    "classes": checks.classes,
    "uniform_arm": checks.uniform_arm,
    "disagreements": checks.disagreements,
    "thresholds": thresholds.thresholds,
    "holdout": checks.holdout,
    "agreement_classes": agreement.agreement_classes,
    "annotators": agreement.annotators,
    "annotator_apart": agreement.annotator_apart,
    "annotator_confusion": agreement.annotator_confusion,
    "alt_test": agreement.alternative_annotator,
    "labeler_agreement": agreement.labeler_agreement,
    **declared_in(design, plan),
    **OF_DETECTORS,
    **OF_LABELERS,
    **OF_ABSTAINING,
    **OF_EXPERIMENTS,
}
WHATEVER_THE_POLICY = frozenset(
    {
        *("classes", "validity_classes", "comparison_classes", "confusion_classes"),
        *("agreement_classes", "annotator_confusion", "verdict_shares", "cells", "looks"),
        *("refusal_policies", "detector_refusals"),
        *("length_by_label", "length_correlation", "rouge_by_length"),
        *OF_ABSTAINING,
    }
)
"""The tables that keep refusals as a class, show every policy, or never meet a refusal."""


def headline_names(context: Context, *, long: bool = False) -> list[str]:
    """The tables that a report leads with at this stage of the study; `long` where it has room."""
    data, leading = context.data, metric_sets.leading(context)
    names = ["agreement", "population" if SUMMED_UP.met(context) else "classes"]
    names += [metric_set.table for metric_set in leading if data.labelers]
    if long and SECOND_LABELER.met(context):
        names += [metric_set.comparison for metric_set in leading]
    if len(context.gold.raters) < 2:
        names.remove("agreement")
    if context.gold.selection == "none":
        own = "flags" if context.scale.failure else "verdict_shares"
        names = [own, "labeler_agreement", "cells"]
    if data.contestants[0]:
        names = ["leaderboard", *(name for name in names if name != "population")]
    if any(not np.isnan(said.orders).all() for said in data.said.values()):
        names.append("position")
    return [*names, "detectors"] if SCORES.holds(context) else names


def build_table(context: Context, name: str) -> Table:
    if name not in TABLES:
        raise UserError(f"There is no table '{name}'. The tables: {', '.join(TABLES)}.")
    table = TABLES[name].table(name, context)
    task = context.data.task
    if name == "population" and task.rate != "rate":
        table = replace(table, title=task.rate.replace("_", " ").capitalize())
    if task.abstains and name not in WHATEVER_THE_POLICY:
        return replace(table, refusals=context.options.refusals)
    return table
