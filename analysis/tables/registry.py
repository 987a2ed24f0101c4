"""Every table by name. A new table is one declared function and one line here."""

from analysis.context import Context
from analysis.tables import (
    abstention,
    agreement,
    checks,
    design,
    detectors,
    experiments,
    labelers,
    planning,
    validity,
)
from analysis.tables.needs import SECOND_LABELER
from analysis.tables.table import Declaration, Table
from study import UserError

TABLES: dict[str, Declaration] = {
    "population": validity.population,
    "agreement": agreement.agreement,
    "validity": validity.validity,
    "comparison": validity.comparison,
    "confusion": validity.confusion,
    "system_comparison": validity.system_comparison,
    "unjudged": validity.unjudged_answers,
    "refusal_policies": validity.refusal_policies,
    "classes": checks.classes,
    "uniform_arm": checks.uniform_arm,
    "disagreements": checks.disagreements,
    "thresholds": checks.thresholds,
    "holdout": checks.holdout,
    "agreement_three_class": agreement.agreement_three_class,
    "annotators": agreement.annotators,
    "annotator_confusion": agreement.annotator_confusion,
    "alt_test": agreement.alternative_annotator,
    "labeler_agreement": agreement.labeler_agreement,
    "flags": design.flags,
    "cells": design.cells,
    "plan": planning.plan,
    **detectors.TABLES,
    **labelers.TABLES,
    **abstention.TABLES,
    **experiments.TABLES,
}


def headline_names(context: Context, *, long: bool = False) -> list[str]:
    """The tables that a report leads with at this stage of the study; `long` where it has room."""
    names = ["agreement", "population", "validity"]
    if long and SECOND_LABELER.met(context):
        names.append("comparison")
    if context.basis.kind == "none":
        names = ["flags", "labeler_agreement", "cells"]
    return [*names, "detectors"] if context.data.detectors else names


def build_table(context: Context, name: str) -> Table:
    if name not in TABLES:
        raise UserError(f"There is no table '{name}'. The tables: {', '.join(TABLES)}.")
    return TABLES[name].table(name, context)
