"""Reads the logs of lm-evaluation-harness and Inspect AI as tables of answers."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pipeline.importing.options import ImportOptions
from pipeline.importing.row_reader import message_text
from study import UserError
from study.files import (
    USUAL_NAMES,
    CellValue,
    FileRow,
    FileTable,
    as_name,
    column_key,
    listed,
    record_table,
)

_Records = Iterator[tuple[int, dict[str, CellValue]]]

_ROLES = ("id", "question", "references", "answer", "system", "dataset", "question_id")
_HARNESS_FILE = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.:-]+\.jsonl")
_HARNESS_OWN = {"doc_id", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_INSPECT_GRADES = {"C": "correct", "I": "incorrect"}


def unpack_log(table: FileTable, options: ImportOptions) -> tuple[FileTable, dict[str, str]]:
    """A log's table of answers, and its column for each role. Any other table stays as it is."""
    records: Callable[[], _Records]
    if {"doc_id", "resps", "target"} <= {*table.header}:
        records = partial(_harness_records, table, options, _harness_filter(table, options.filter))
    elif "eval" in table.outer and {"input", "target", "epoch"} <= {*table.header}:
        records = partial(_inspect_records, table, options)
        if failed := sum(1 for row in table.rows() if _failed(row)):
            logging.getLogger("labelaudit").warning(
                "%s: left out %d samples that ended in an error or have no output.",
                table.name,
                failed,
            )
    else:
        return table, {}
    unpacked = record_table(table.name, records, table.unit)
    return replace(unpacked, outer=table.outer), {role: role for role in _ROLES}


def _identity(system: str, dataset: str, item: str, repeat: str = "") -> dict[str, CellValue]:
    """Logs number their items afresh for each task and model, so an id names all three."""
    question_id = "/".join(filter(None, (dataset, item)))
    answer_id = "/".join(filter(None, (system, question_id, repeat)))
    return {"id": answer_id, "system": system, "dataset": dataset, "question_id": question_id}


def _first(cell: Any) -> Any:
    """The first text inside lists and objects, however a release of the harness wraps it."""
    while isinstance(cell, list | dict):
        cell = next(iter(cell.values() if isinstance(cell, dict) else cell), None)
    return cell


def _harness_filter(table: FileTable, stated: str | None) -> str:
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


def _harness_records(table: FileTable, options: ImportOptions, kept_filter: str) -> _Records:
    task = _HARNESS_FILE.match(table.name)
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
        others = {
            key: cell
            for key, cell in row.cells.items()
            if key not in _HARNESS_OWN and not key.endswith("_hash")
        }
        yield (
            row.number,
            others
            | {
                **_identity(options.system or "", dataset, table.read(row, "doc_id", as_name)),
                "question": row.get(question) or _first(row.get("arguments")),
                "references": row.get("target"),
                "answer": _first(row.get("filtered_resps") or row.get("resps")),
                "unfiltered_answer": _first(row.get("resps")),
            },
        )


def _is_likelihood(responses: CellValue) -> bool:
    """Such a task logs, for each choice, pairs of a log-probability and "was it greedy?"."""
    match responses:
        case [[[_, greedy], *_], *_]:
            return str(greedy) in ("True", "False")
    return False


def _failed(row: FileRow) -> bool:
    return bool(row.get("error")) or not row.get("output.choices")


def _inspect_records(table: FileTable, options: ImportOptions) -> _Records:
    log = FileRow(0, table.outer)
    system = options.system or table.read(log, "eval.model", as_name)
    dataset = options.dataset or table.read(log, "eval.task", as_name)
    for row in table.rows():
        if _failed(row):
            continue
        epoch = table.read(row, "epoch", as_name)
        item = table.read(row, "id", as_name)
        question = table.read(row, "input", partial(message_text, role="user"))
        answer = table.read(row, "output.choices", _completion)
        yield (
            row.number,
            _inspect_scores(row.get("scores"))
            | {
                **_identity(system, dataset, item, "" if epoch == "1" else epoch),
                "question": _attached(question, row.get("attachments")),
                "references": row.get("target"),
                "answer": _attached(answer, row.get("attachments")),
                "metadata": row.get("metadata"),
            },
        )


def _completion(choices: CellValue) -> str:
    match choices:
        case [{"message": dict() as message}, *_]:
            return message_text({"role": "assistant"} | message, "assistant")
    return message_text(choices, "assistant")


def _attached(text: str, attachments: CellValue) -> CellValue:
    """Inspect may store a long text once, and refer to it by its hash."""
    if text.startswith("attachment://") and isinstance(attachments, dict):
        found: CellValue = attachments.get(text.removeprefix("attachment://"), text)
        return found
    return text


def _inspect_scores(scores: CellValue) -> dict[str, CellValue]:
    """A column for each scorer. The one named `answer` becomes `answer_score`."""
    columns: dict[str, CellValue] = {}
    for scorer, score in scores.items() if isinstance(scores, dict) else ():
        value = score.get("value") if isinstance(score, dict) else score
        grade = _INSPECT_GRADES.get(value, value) if isinstance(value, str) else value
        columns[f"{scorer}_score" if scorer in _ROLES else scorer] = grade
    return columns
