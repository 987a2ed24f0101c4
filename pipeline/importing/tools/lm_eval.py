"""Reads the sample logs of lm-evaluation-harness."""

import re
import shlex
from functools import partial
from itertools import takewhile
from string import ascii_uppercase, digits
from typing import Any

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Choices, Log, LogRecords, given, identity
from study import UserError
from study.files import USUAL_NAMES, CellValue, FileRow, FileTable, as_name, column_key, reprs
from study.files.values import unfolded

_FILE = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.:-]+\.jsonl")
_UNMATCHED = "[invalid]"
_PLACES = (
    "all {} targets are digits, and no answer holds one. If they are places in the task's list of "
    "choices, name the key that spells them out with --column references=doc.KEY"
)
_OWN = {"doc_id", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if not {"doc_id", "resps", "target"} <= {*table.header}:
        return None
    kept_filter = _filter(table, options.filter)
    kept = (row for row in table.rows() if table.read(row, "filter", as_name) == kept_filter)
    unmatched = places = rows = 0
    for row in kept:
        answer, references = str(_first(row.get("filtered_resps"))), str(_references(row))
        unmatched += answer == _UNMATCHED
        places += _has_reference(row) and references in list(digits) and not {*digits} & {*answer}
        rows += 1
    table.warn_of(unmatched, "took {} responses whole, since the filter found no answer in them")
    if places == rows and "references" not in options.columns:
        table.warn_of(places, _PLACES)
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
            f"{table.name} logs its answers under the filters {reprs(filters)}. "
            f"Choose one, for example --filter {shlex.quote(filters[0])}."
        )
    return str(stated)


def _records(table: FileTable, options: ImportOptions, kept_filter: str) -> LogRecords:
    task = _FILE.match(table.name)
    dataset = options.dataset or (task[1] if task else "")
    names = [column_key(name) for name in USUAL_NAMES["question"]]
    inner = {column_key(name[4:]): name for name in table.nested if name.startswith("doc.")}
    question = next((inner[name] for name in names if name in inner), None)
    targeted = any(map(_has_reference, table.rows()))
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
        asked, references = row.get(question), _references(row)
        if choices := _shown_choices(row):
            references = choices.references(references)
            asked = asked and choices.question(str(asked))
        record = {
            **identity(options.system or "", dataset, table.read(row, "doc_id", as_name)),
            "question": asked or _first(row.get("arguments")),
            **({"references": references} if targeted else {}),
            "answer": _first(row.get("resps")) if answer == _UNMATCHED else answer,
            **given(context=row.get("doc.passage") or row.get("doc.context")),
            "unfiltered_answer": _first(row.get("resps")),
        }
        yield row.number, others | record


def _has_reference(row: FileRow) -> bool:
    """With nothing to compare, as in IFEval, the target is 0. That of a program is its tests."""
    if row.get("doc.test_list") or (row.get("doc.test") and row.get("doc.entry_point")):
        return False
    return row.get("target") != "0" or bool(_listed(row))


def _options(row: FileRow) -> list[str]:
    for path in ("doc.choices.text", "doc.choices", "doc.options"):
        found = unfolded(row.get(path))
        if isinstance(found, list) and found and all(isinstance(each, str) for each in found):
            return found
    return list(takewhile(bool, (str(row.get(f"doc.{x}") or "") for x in ascii_uppercase)))


def _shown_choices(row: FileRow) -> Choices | None:
    options, prompt = _options(row), str(_first(row.get("arguments")))
    return Choices(options) if options and all(x.strip() in prompt for x in options) else None


def _references(row: FileRow) -> CellValue:
    """`target` serves the few-shot examples, and some tasks grade by other fields."""
    target, answer = row.get("target"), row.get("doc.answer")
    field_names = isinstance(answer, dict) and set(str(target).split(",")) == answer.keys()
    if field_names or not str(target or "").strip():
        return _listed(row)
    if not isinstance(target, str):
        return target
    options = _options(row)
    if target not in options and target in map(str, range(len(options))):
        shown = _shown_choices(row)
        return (shown.marks if shown else options)[int(target)]
    # GSM8K's worked solutions end in their result.
    return result[1] if (result := re.search(r"#### *(\S.*?)\s*\Z", target)) else target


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
