"""Reads the sample logs of lm-evaluation-harness."""

import re
import shlex
from functools import partial
from typing import Any

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.log import Log, LogRecords, given, identity, warn_of
from study import UserError
from study.files import USUAL_NAMES, CellValue, FileRow, FileTable, as_name, column_key, listed

_FILE = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.:-]+\.jsonl")
_UNMATCHED = "[invalid]"
_OWN = {"doc_id", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if not {"doc_id", "resps", "target"} <= {*table.header}:
        return None
    kept_filter = _filter(table, options.filter)
    kept = (row for row in table.rows() if table.read(row, "filter", as_name) == kept_filter)
    unmatched = sum(_first(row.get("filtered_resps")) == _UNMATCHED for row in kept)
    warn_of(table, unmatched, "took {} responses whole, since the filter found no answer in them")
    return Log(partial(_records, table, options, kept_filter))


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
            f"Choose one, for example --filter {shlex.quote(filters[0])}."
        )
    return str(stated)


def _records(table: FileTable, options: ImportOptions, kept_filter: str) -> LogRecords:
    task = _FILE.match(table.name)
    dataset = options.dataset or (task[1] if task else "")
    names = [column_key(name) for name in USUAL_NAMES["question"]]
    inner = {column_key(name[4:]): name for name in table.nested if name.startswith("doc.")}
    question = next((inner[name] for name in names if name in inner), None)
    # A task with nothing to compare with, such as IFEval, has the target 0 throughout.
    targeted = any(row.get("target") != "0" or _listed(row) for row in table.rows())
    for row in table.rows():
        if table.read(row, "filter", as_name) != kept_filter:
            continue
        if _is_likelihood(row.get("resps")):
            raise UserError(
                f"{table.where(row)} holds likelihoods of choices, not a written answer. "
                "Import the log of a task whose output_type is generate_until."
            )
        others = {k: v for k, v in row.cells.items() if k not in _OWN and not k.endswith("_hash")}
        answer = _first(row.get("filtered_resps") or row.get("resps"))
        record = {
            **identity(options.system or "", dataset, table.read(row, "doc_id", as_name)),
            "question": row.get(question) or _first(row.get("arguments")),
            **({"references": _references(row)} if targeted else {}),
            "answer": _first(row.get("resps")) if answer == _UNMATCHED else answer,
            **given(context=row.get("doc.passage") or row.get("doc.context")),
            "unfiltered_answer": _first(row.get("resps")),
        }
        yield row.number, others | record


def _references(row: FileRow) -> CellValue:
    """`target` serves the few-shot examples, and some tasks grade by other fields."""
    target, answer = row.get("target"), row.get("doc.answer")
    field_names = isinstance(answer, dict) and set(str(target).split(",")) == answer.keys()
    return _listed(row) if field_names or not str(target or "").strip() else target


def _listed(row: FileRow) -> CellValue:
    """The document's own references. In DROP each is a list of spans, all of which are needed."""
    names = ("answers", *USUAL_NAMES["references"], "answer")
    found = next(filter(None, (row.get(f"doc.{name}") for name in names)), None)
    if not isinstance(found, list):
        return found
    return [", ".join(map(str, each)) if isinstance(each, list) else each for each in found]


def _is_likelihood(responses: CellValue) -> bool:
    """Such a task logs, for each choice, pairs of a log-probability and "was it greedy?"."""
    match responses:
        case [[[_, greedy], *_], *_]:
            return str(greedy) in ("True", "False")
    return False
