"""The tables that a report leads with, and their own layouts."""

from dataclasses import replace

from analysis.audit import Audit
from analysis.render.grid import Grid, lay_out
from analysis.tables.table import Table

_COUNTS = ("judged", "failed", "labels", "answers")
_MOST_RATERS_NAMED = 3


def whole_study(audit: Audit, name: str) -> Table:
    """A table without its subgroup rows."""
    table = audit.table(name)
    return replace(table, rows=[r for r in table.rows if r["group"] == audit.summary["group"]])


def full_grid(table: Table) -> Grid:
    if table.name in ("agreement", "agreement_three_class"):
        return _agreement(table)
    if table.name == "detectors":
        return lay_out(table, "labeler", hide=_extras(table))
    # An experiment's variant is named for its condition, which then needs no column.
    named = all(
        row.get("condition") and row["condition"] in row.get("variant", "") for row in table.rows
    )
    return lay_out(table, hide=["condition"] * named)


def brief_grid(audit: Audit, name: str) -> Grid:
    """The whole study's figures, without the counts behind them."""
    table = whole_study(audit, name)
    if name == "agreement":
        most = max((len(r["raters"]) for r in table.rows if not r.get("tie_breaker")), default=0)
        rows = [
            row
            for row in table.rows
            if not row.get("tie_breaker")
            and (row["metric"] != "raw_agreement" or len(row["raters"]) == most)
        ]
        table = replace(table, rows=rows or table.rows)
    if name == "detectors":
        rows = [row for row in table.rows if row["metric"] == "auroc"]
        table = replace(table, title="Detector AUROC under each labeler", rows=rows)
    return lay_out(table, hide=_COUNTS) if name == "validity" else full_grid(table)


def _agreement(table: Table) -> Grid:
    rows = [
        row | {"raters": f"all {len(row['raters'])}"}
        if len(row["raters"]) >= _MOST_RATERS_NAMED
        else row
        for row in table.rows
    ]
    return lay_out(replace(table, rows=rows), None, hide=["tie_breaker"])


def _extras(table: Table) -> list[str]:
    kept = ("metric", "estimate", "low", "high", "group", "notes", "detector", "labeler")
    return [key for row in table.rows for key in row if key not in kept]
