"""The report for programs: JSON, and one long CSV table."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any

from analysis.audit import Audit
from analysis.prose.findings import findings
from analysis.prose.lead import lead
from analysis.prose.methods import methods
from analysis.prose.reasons import records
from analysis.render.terminal import printable
from analysis.tables import Table
from study.files.writing import defused

_FIRST = ("table", "metric", "estimate", "low", "high", "group")
_LAST = ("describes", "source", "note")


def as_json(audit: Audit, names: Sequence[str]) -> str:
    tables = [audit.table(name) for name in names]
    report = {
        "study": audit.summary,
        "warnings": audit.warnings,
        "tables": {table.name: table.records() for table in tables},
        "unavailable": {table.name: table.why_empty for table in tables if not table.rows},
        "conclusions": records(audit),
        "lead": lead(audit),
        "findings": findings(audit),
        "notes": audit.notes,
        "methods": methods(audit),
    }
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def as_csv(tables: Iterable[Table]) -> str:
    rows = [
        {"table": table.name, "source": table.source, **row}
        for table in tables
        for row in table.records()
    ]
    keys = dict.fromkeys(key for row in rows for key in row if key not in (*_FIRST, *_LAST))
    out = io.StringIO()
    writer = csv.DictWriter(out, [*_FIRST, *keys, *_LAST], lineterminator="\n")
    writer.writerow({key: spreadsheet_cell(key) for key in writer.fieldnames})
    writer.writerows({key: spreadsheet_cell(value) for key, value in row.items()} for row in rows)
    return out.getvalue()


def spreadsheet_cell(value: Any) -> Any:
    """Lists as JSON, and an apostrophe before any text that a spreadsheet would run."""
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    return printable(defused(value)) if isinstance(value, str) else value
