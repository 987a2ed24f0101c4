"""Every table by name. A new table is one function and one line here."""

from analysis.context import Context
from analysis.tables import agreement, checks, design, detectors, experiments, planning, validity
from analysis.tables.rows import Declaration, Table, Unavailable
from study import UserError
from study.records import Source

TABLES: dict[str, Declaration] = {
    "population": Declaration("Hallucination rate", validity.population),
    "agreement": Declaration("Agreement between annotators", agreement.agreement),
    "validity": Declaration("Labelers against the consensus", validity.validity),
    "comparison": Declaration("Paired differences between labelers", validity.comparison),
    "confusion": Declaration("Weighted confusion matrices", validity.confusion),
    "system_comparison": Declaration("Differences between systems", validity.system_comparison),
    "refusal_policies": Declaration("Figures under each refusal policy", validity.refusal_policies),
    "classes": Declaration("Shares of the three classes", checks.classes),
    "uniform_arm": Declaration("Cross-check on the uniform arm alone", checks.uniform_arm),
    "disagreements": Declaration(
        "Who is right where ROUGE and the judge differ", checks.disagreements
    ),
    "thresholds": Declaration("ROUGE at other thresholds", checks.thresholds),
    "holdout": Declaration("Late labelers on the holdout alone", checks.holdout),
    "agreement_three_class": Declaration(
        "Agreement on three classes", agreement.agreement_three_class
    ),
    "annotators": Declaration("Each annotator against the others", agreement.annotators),
    "annotator_confusion": Declaration(
        "Confusion between annotators", agreement.annotator_confusion
    ),
    "alt_test": Declaration("May a labeler replace an annotator?", agreement.alternative_annotator),
    "labeler_agreement": Declaration(
        "Agreement between labelers", agreement.labeler_agreement, False
    ),
    "flags": Declaration("Answers that each labeler flags", design.flags, False),
    "cells": Declaration("The sample's cells", design.cells, False),
    "plan": Declaration("Expected interval widths by budget", planning.plan),
    **detectors.TABLES,
    **experiments.TABLES,
}

STAMPS: dict[Source | None, str] = {
    "model": "model-labelled, not human labels",
    "simulated": "simulated labels, not human ones",
}


def build_table(context: Context, name: str) -> Table:
    """A table's rows, or none and the reason."""
    if name not in TABLES:
        raise UserError(f"There is no table '{name}'. The tables: {', '.join(TABLES)}.")
    entry = TABLES[name]
    source = context.basis.source if entry.uses_labels and context.basis.kind != "none" else None
    try:
        rows = list(entry.build(context))
    except Unavailable as why:
        return Table(name, entry.title, [], missing=str(why))
    return stamped(Table(name, entry.title, rows, source))


def stamped(table: Table) -> Table:
    """Rows that are built on labels that are not human say so."""
    if stamp := STAMPS.get(table.source):
        for each in table.rows:
            each |= {"source": table.source, "note": "; ".join(filter(None, (stamp, each["note"])))}
    return table
