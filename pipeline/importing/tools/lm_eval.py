"""Reads the sample logs of lm-evaluation-harness."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.identity import LogRecords, identity
from study import UserError
from study.files import USUAL_NAMES, CellValue, FileTable, as_name, column_key, listed

_FILE = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.:-]+\.jsonl")
_OWN = {"doc_id", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}


def unpack(table: FileTable, options: ImportOptions) -> Callable[[], LogRecords] | None:
    if not {"doc_id", "resps", "target"} <= {*table.header}:
        return None
    return partial(_records, table, options, _filter(table, options.filter))


def _first(cell: Any) -> Any:
    """The first text inside lists and objects, however a release of the harness wraps it."""
    while isinstance(cell, list | dict):
        cell = next(iter(cell.values() if isinstance(cell, dict) else cell), None)
    return cell


def _filter(table: FileTable, stated: str | None) -> str:
    """The harness logs each answer once for every filter that the task has."""
    filters = list(dict.fromkeys(table.read(row, "filter", as_name) for row in table.rows()))
    if stated is None and len(filters) == 1:
        return filters[0]
    if stated not in filters:
        raise UserError(
            f"{table.name} logs its answers under the filters {listed(filters)}. "
            f"Choose one, for example --filter {filters[0]}."
        )
    return str(stated)


def _records(table: FileTable, options: ImportOptions, kept_filter: str) -> LogRecords:
    task = _FILE.match(table.name)
    dataset = options.dataset or (task[1] if task else "")
    names = [column_key(name) for name in USUAL_NAMES["question"]]
    inner = {column_key(name[4:]): name for name in table.nested if name.startswith("doc.")}
    question = next((inner[name] for name in names if name in inner), None)
    for row in table.rows():
        if table.read(row, "filter", as_name) != kept_filter:
            continue
        if _is_likelihood(row.get("resps")):
            raise UserError(
                f"{table.where(row)} holds likelihoods of choices, not a written answer. "
                "Import the log of a task whose output_type is generate_until."
            )
        others = {k: v for k, v in row.cells.items() if k not in _OWN and not k.endswith("_hash")}
        record = {
            **identity(options.system or "", dataset, table.read(row, "doc_id", as_name)),
            "question": row.get(question) or _first(row.get("arguments")),
            "references": row.get("target"),
            "answer": _first(row.get("filtered_resps") or row.get("resps")),
            "unfiltered_answer": _first(row.get("resps")),
        }
        yield row.number, others | record


def _is_likelihood(responses: CellValue) -> bool:
    """Such a task logs, for each choice, pairs of a log-probability and "was it greedy?"."""
    match responses:
        case [[[_, greedy], *_], *_]:
            return str(greedy) in ("True", "False")
    return False
