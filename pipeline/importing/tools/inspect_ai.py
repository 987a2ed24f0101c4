"""Reads the logs of Inspect AI."""

from functools import partial

from pipeline.importing.options import ImportOptions
from pipeline.importing.roles import ANSWER_ROLES
from pipeline.importing.tools.logs import (
    Log,
    LogRecords,
    identity,
    lettered,
    objects,
    warn_of,
    with_options,
)
from study.files import CellValue, FileRow, FileTable, as_name
from study.files.contents import message_text

_GRADES = {"C": "correct", "I": "incorrect"}


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if "eval" not in table.outer or not {"input", "target", "epoch"} <= {*table.header}:
        return None
    failed = sum(map(_failed, table.rows()))
    warn_of(table, failed, "left out {} samples that ended in an error or have no output")
    return Log(partial(_records, table, options))


def _failed(row: FileRow) -> bool:
    return bool(row.get("error")) or not (row.get("output.choices") or row.get("output.completion"))


def _records(table: FileTable, options: ImportOptions) -> LogRecords:
    log = FileRow(0, table.outer)
    system = options.system or table.read(log, "eval.model", as_name)
    dataset = options.dataset or table.read(log, "eval.task", as_name)
    targeted = any(row.get("target") not in ("", [], [""]) for row in table.rows())
    for row in table.rows():
        if _failed(row):
            continue
        epoch = table.read(row, "epoch", as_name)
        item = table.read(row, "id", as_name)
        # Scorers grade the completion, which a solver may have rewritten.
        answer = row.get("output.completion") or table.read(row, "output.choices", _completion)
        question, references = _asked(table, row)
        record = {
            **identity(system, dataset, item, "" if epoch == "1" else epoch),
            "question": question,
            **({"references": references} if targeted else {}),
            "answer": _attached(answer, row.get("attachments")),
            "metadata": row.get("metadata"),
        }
        yield row.number, _scores(row.get("scores")) | record


def _asked(table: FileTable, row: FileRow) -> tuple[CellValue, CellValue]:
    """The question and its references."""
    held, target, choices = row.get("attachments"), row.get("target"), row.get("choices")
    turns = [x | {"content": _attached(x.get("content"), held)} for x in objects(row.get("input"))]
    if not (choices and isinstance(choices, list)):
        return turns or _attached(row.get("input"), held), target
    question = _attached(table.read(row, "input", partial(message_text, role="user")), held)
    return with_options(str(question), choices), lettered(target, choices)


def _completion(choices: CellValue) -> str:
    match choices:
        case [{"message": dict() as message}, *_]:
            return message_text({"role": "assistant"} | message, "assistant")
    return message_text(choices, "assistant")


def _attached(text: CellValue, attachments: CellValue) -> CellValue:
    """Inspect may store a long text once, and refer to it by its hash."""
    if isinstance(text, str) and text.startswith("attachment://") and isinstance(attachments, dict):
        found: CellValue = attachments.get(text.removeprefix("attachment://"), text)
        return found
    return text


def _scores(scores: CellValue) -> dict[str, CellValue]:
    """A column for each scorer. The one named `answer` becomes `answer_score`."""
    columns: dict[str, CellValue] = {}
    for scorer, score in scores.items() if isinstance(scores, dict) else ():
        value = score.get("value") if isinstance(score, dict) else score
        grade = _GRADES.get(value, value) if isinstance(value, str) else value
        name = f"{scorer}_score" if scorer in ANSWER_ROLES else scorer
        columns[name] = grade
        if isinstance(score, dict) and score.get("explanation"):
            columns[f"{name}.reason"] = score["explanation"]
    return columns
