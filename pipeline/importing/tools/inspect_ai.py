"""Reads the logs of Inspect AI."""

from functools import partial

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Choices, Log, LogRecords, identity, objects
from study.files import CellValue, FileRow, FileTable, as_name, message_text

_GRADES = {"C": "correct", "I": "incorrect"}
_ROLES = ("id", "question", "references", "answer", "system", "dataset", "question_id")


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if "eval" not in table.outer or not {"input", "target", "epoch"} <= {*table.header}:
        return None
    failed = sum(map(_failed, table.rows()))
    table.warn_of(failed, "left out {} samples that ended in an error or have no output")
    invalid = sum(bool(row.get("invalidation")) for row in table.rows())
    table.warn_of(invalid, "left out {} samples that were marked as invalid")
    long = any(map(_has_several_exchanges, table.rows()))
    return Log(partial(_records, table, options), evidence=["messages"] if long else [])


def _has_several_exchanges(row: FileRow) -> bool:
    """Whether more happened than the input and one reply."""
    asked, said = (
        sum(each.get("role") in ("assistant", "tool") for each in objects(row.get(column)))
        for column in ("input", "messages")
    )
    return said - asked > 1


def _failed(row: FileRow) -> bool:
    return bool(row.get("error")) or not (row.get("output.choices") or row.get("output.completion"))


def _records(table: FileTable, options: ImportOptions) -> LogRecords:
    log = FileRow(0, table.outer)
    system = options.system or table.read(log, "eval.model", as_name)
    dataset = options.dataset or table.read(log, "eval.task", as_name)
    targeted = any(row.get("target") not in ("", [], [""]) for row in table.rows())
    for row in table.rows():
        if _failed(row) or row.get("invalidation"):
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
            "messages": _attached(row.get("messages"), row.get("attachments")),
        }
        yield row.number, _scores(row.get("scores")) | record


def _asked(table: FileTable, row: FileRow) -> tuple[CellValue, CellValue]:
    """The question and its references."""
    held, target, choices = row.get("attachments"), row.get("target"), row.get("choices")
    if not (choices and isinstance(choices, list)):
        return _attached(row.get("input"), held), target
    question = _attached(table.read(row, "input", partial(message_text, role="user")), held)
    return Choices(choices).question(str(question)), Choices(choices).references(target)


def _completion(choices: CellValue) -> CellValue:
    match choices:
        case [{"message": dict() as message}, *_]:
            return [{"role": "assistant"} | message]
    return message_text(choices, "assistant")


def _attached(cell: CellValue, held: CellValue) -> CellValue:
    """Inspect may store a long text once, among the attachments, and refer to it by its hash."""
    if isinstance(cell, list):
        return [_attached(each, held) for each in cell]
    if isinstance(cell, dict):
        return {key: _attached(each, held) for key, each in cell.items()}
    if isinstance(cell, str) and cell.startswith("attachment://") and isinstance(held, dict):
        found: CellValue = held.get(cell.removeprefix("attachment://"), cell)
        return found
    return cell


def _scores(scores: CellValue) -> dict[str, CellValue]:
    """A column for each scorer. The one named `answer` becomes `answer_score`."""
    columns: dict[str, CellValue] = {}
    for scorer, score in scores.items() if isinstance(scores, dict) else ():
        score = score if isinstance(score, dict) else {"value": score}
        if history := objects(score.get("history")):
            # The first entry is the scorer's own, unless a person has added the whole score.
            by_hand = history[0].get("provenance") or "UNCHANGED" in history[0].values()
            score = {} if by_hand else history[0]
        name, value = f"{scorer}_score" if scorer in _ROLES else scorer, score.get("value")
        # Earlier releases grade as incorrect where the grader's reply holds no grade.
        ungraded = str(score.get("explanation")).startswith("Grade not found in model output")
        if ungraded or score.get("reason") in ("grader_failed", "scoring_failed", "zeroed"):
            value = None
        columns[name] = _GRADES.get(value, value) if isinstance(value, str) else value
        if score.get("explanation"):
            columns[f"{name}.reason"] = score["explanation"]
    return columns
