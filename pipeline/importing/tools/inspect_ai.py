"""Reads the logs of Inspect AI."""

import logging
from collections.abc import Callable
from functools import partial

from pipeline.importing.options import ImportOptions
from pipeline.importing.roles import ANSWER_ROLES
from pipeline.importing.row_reader import message_text
from pipeline.importing.tools.identity import LogRecords, identity
from study.files import CellValue, FileRow, FileTable, as_name

_GRADES = {"C": "correct", "I": "incorrect"}


def unpack(table: FileTable, options: ImportOptions) -> Callable[[], LogRecords] | None:
    if "eval" not in table.outer or not {"input", "target", "epoch"} <= {*table.header}:
        return None
    if failed := sum(map(_failed, table.rows())):
        logging.getLogger("labelaudit").warning(
            f"{table.name}: left out {failed} samples that ended in an error or have no output."
        )
    return partial(_records, table, options)


def _failed(row: FileRow) -> bool:
    return bool(row.get("error")) or not row.get("output.choices")


def _records(table: FileTable, options: ImportOptions) -> LogRecords:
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
        record = {
            **identity(system, dataset, item, "" if epoch == "1" else epoch),
            "question": _attached(question, row.get("attachments")),
            "references": row.get("target"),
            "answer": _attached(answer, row.get("attachments")),
            "metadata": row.get("metadata"),
        }
        yield row.number, _scores(row.get("scores")) | record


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


def _scores(scores: CellValue) -> dict[str, CellValue]:
    """A column for each scorer. The one named `answer` becomes `answer_score`."""
    columns: dict[str, CellValue] = {}
    for scorer, score in scores.items() if isinstance(scores, dict) else ():
        value = score.get("value") if isinstance(score, dict) else score
        grade = _GRADES.get(value, value) if isinstance(value, str) else value
        columns[f"{scorer}_score" if scorer in ANSWER_ROLES else scorer] = grade
    return columns
