"""Reads MLflow's evaluation tables: `genai.evaluate`'s `result_df`, and `eval_results_table`."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Log, LogRecords, ToolMetric, given, metric_names, objects
from pipeline.importing.tools.spans import Span, read_span, tool_use
from study.files import CellValue, FileRow, FileTable, Rows
from study.files.values import JSON, as_json, depth_exceeded, unfolded

_VALUE = re.compile(r"(.+?)(?:/v\d+)?/(value|score)")
_RUN = "metadata.mlflow.assessment.sourceRunId"
_EVIDENCE = ("other_inputs", "retrieved", "expectations", "tools_called", "other_outputs")
_PASSED = {"yes": True, "true": True, "pass": True, "no": False, "false": False, "fail": False}
_PLACES = {
    "question": "request.question request.query request.messages request.prompt request",
    "context": "request.context request.contexts",
    "references": "expected_response/value expected_facts/value",
    "answer": "response.choices.0.message.content response.response response.answer response",
}


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    found = (_VALUE.fullmatch(column) for column in table.header)
    values = metric_names({each[0]: each[1] for each in found if each})
    traced = {"trace_id", "request", "response"} <= {*table.header}
    if not values or not (traced or "outputs" in table.header):
        return None
    crashed = sum(map(_crashed, table.rows()))
    table.warn_of(crashed, "left out {} traces that ended in an error")
    metrics = _metrics(table, values)

    def records() -> LogRecords:
        for row in filterfalse(_crashed, table.rows()):
            assessments = _assessments(row)
            record = _of_trace(row, assessments) if traced else dict(row.cells)
            for column, metric in metrics.items():
                said, reason = _judged(row, assessments, column)
                value = said[0] if len(said) == 1 else None
                record |= {metric.name: value, metric.columns["reason"]: reason}
                if "passed" in metric.columns:
                    record[metric.columns["passed"]] = _PASSED.get(str(value).lower())
            yield row.number, record

    sources = ["request"] if traced else []
    return Log(records, list(metrics.values()), evidence=_EVIDENCE, sources=sources)


def _metrics(table: FileTable, names: dict[str, str]) -> dict[str, ToolMetric]:
    """By column, those that hold a scorer's values and not only people's."""
    cells, split = defaultdict[str, set[str]](set), Counter[str]()
    assessed, peoples = set[str](), 0
    for row in filterfalse(_crashed, table.rows()):
        assessments = _assessments(row)
        assessed |= {f"{each.get('assessment_name')}/value" for each in assessments}
        peoples += sum(bool(x.get("feedback")) and not _is_scorers(x) for x in assessments)
        for column in names:
            if said := _judged(row, assessments, column)[0]:
                cells[column] |= {str(each).lower() for each in said} - {"", "none", "nan"}
            split[column] += len(said) > 1
    table.warn_of(peoples, "left out {} assessments that are people's feedback")
    metrics = {}
    for column, name in names.items():
        table.warn_of(
            split[column],
            f"{{}} traces have no verdict on {name!r}: each has several assessments of that name "
            "that differ, as from a scorer that grades each chunk, and none overrides the others",
        )
        if column in cells and column not in _PLACES["references"].split():
            metrics[column] = _metric(table, column, name, cells[column])
            # Without the assessments, only its name says that a column may be an expectation.
            if column.startswith("expected_") and column not in assessed:
                metrics[column] = replace(metrics[column], default=False)
    return metrics


def _crashed(row: FileRow) -> bool:
    return str(row.get("state")).endswith("ERROR")


def _assessments(row: FileRow) -> Rows:
    """A trace keeps the feedback of earlier evaluations too, and the table is of the latest."""
    every = [FileRow(0, each) for each in objects(unfolded(row.get("assessments")))]
    runs = [each for each in every if _is_scorers(each) and each.get(_RUN)]
    runs.sort(key=lambda each: str(each.get("create_time")).removesuffix("Z"))
    return [x for x in every if x not in runs or x.get(_RUN) == runs[-1].get(_RUN)]


def _is_scorers(assessment: FileRow) -> bool:
    return bool(assessment.get("feedback")) and assessment.get("source.source_type") != "HUMAN"


def _judged(row: FileRow, assessments: Rows, column: str) -> tuple[list[CellValue], CellValue]:
    """The different values that scorers gave under a column's name, and their reasons.

    The column has only the last, which may be a person's. None stands for a scorer's error.
    """
    stem = column.rpartition("/")[0]
    own = [each for each in assessments if each.get("assessment_name") == stem]
    if not own:
        value = None if row.get(f"{stem}/error_message") else row.get(column)
        if assessments and value in (None, ""):
            return [], None
        return [value], row.get(f"{stem}/rationale") or row.get(f"{stem}/justification")
    scorers = list(filter(_is_scorers, own))
    overridden = [each.get("overrides") for each in scorers if each.get("overrides")]
    standing = [each for each in scorers if each.get("assessment_id") not in overridden]
    values = [None if x.get("feedback.error") else x.get("feedback.value") for x in standing]
    reasons = [str(each.get("rationale")) for each in standing if each.get("rationale")]
    return [x for at, x in enumerate(values) if x not in values[:at]], "\n".join(reasons) or None


def _of_trace(row: FileRow, assessments: Rows) -> dict[str, CellValue]:
    places = {
        role: next((place for place in names.split() if row.get(place) is not None), "")
        for role, names in _PLACES.items()
    }
    cells = {role: row.get(place or None) for role, place in places.items()}
    taken = {*places.values()}
    cells["other_inputs"] = _lines(_beside(row, places["question"], taken))
    cells["other_outputs"] = _lines(_beside(row, places["answer"], taken))
    cells |= _expectations(assessments, taken)
    raw = objects(unfolded(row.get("spans")) or row.get("trace.data.spans"))
    spans = sorted(map(read_span, raw), key=lambda span: span.start)
    # A retriever inside another one hands its documents to that.
    retrievers = {span.id: span for span in spans if _attribute(span, "Type") == "RETRIEVER"}
    outputs = (_attribute(x, "Outputs") for x in retrievers.values() if x.parent not in retrievers)
    documents = [each for some in outputs if isinstance(some, list) for each in some]
    cells["retrieved" if cells["context"] else "context"] = documents
    cells["tools_called"] = [
        message
        for x in spans
        if _attribute(x, "Type") == "TOOL"
        for message in tool_use(x, x.id, x.name, _attribute(x, "Inputs"), _attribute(x, "Outputs"))
    ]
    record = given(id=row.get("trace_id"), request=row.get("request"), **cells)
    return record | {"answer": cells["answer"]}


def _beside(row: FileRow, place: str, taken: set[str]) -> dict[str, CellValue]:
    """The other keys of the object out of which a text was taken. Scorers are given it whole."""
    parent = place.rpartition(".")[0]
    held = unfolded(row.get(parent or None))
    items = held.items() if isinstance(held, dict) else ()
    return {x: y for x, y in items if x not in ("role", "model") and f"{parent}.{x}" not in taken}


def _expectations(assessments: Rows, taken: set[str]) -> dict[str, CellValue]:
    """One of a single word may be a person's label, so it gets a column, and is not shown."""
    shown, columns = dict[str, CellValue](), dict[str, CellValue]()
    for each in assessments:
        name, value = str(each.get("assessment_name")), each.get("expectation.value")
        if value is None:
            value = unfolded(each.get("expectation.serialized_value.value"))
        if value is None or each.get("valid") is False or f"{name}/value" in taken:
            continue
        is_reference = f"{name}/value" in _PLACES["references"].split()
        if is_reference or isinstance(value, list | dict) or len(str(value).split()) > 1:
            shown[name] = value
        else:
            columns[f"{name}.expectation"] = value
    return columns | {"expectations": _lines(shown)}


def _lines(cells: dict[str, CellValue]) -> str:
    filled = ((name, x) for name, x in cells.items() if x not in (None, "", [], {}))
    return "\n\n".join(f"{name}: {x if isinstance(x, str) else as_json(x)}" for name, x in filled)


def _attribute(span: Span, name: str) -> Any:
    """MLflow writes each of its own as JSON."""
    cell = span.attributes.get(f"mlflow.span{name}")
    with suppress(ValueError, TypeError, RecursionError):
        return cell if depth_exceeded(value := JSON.decode(cell or "")) else value
    return cell


def _metric(table: FileTable, column: str, name: str, cells: set[str]) -> ToolMetric:
    reason = {"reason": f"{name}.reason"}
    if cells and cells <= _PASSED.keys():
        return ToolMetric(name, {"passed": f"{name}.passed", **reason})
    # A judge of `eval_results_table` grades from 1 to 5, and is the only metric to justify that.
    judged = f"{column.rpartition('/')[0]}/justification" in table.header
    if judged and all(re.fullmatch(r"[1-5](\.0)?", cell) for cell in cells):
        return ToolMetric(name, {"verdict": name, **reason}, grades=(1, 5))
    return ToolMetric(name, {"verdict": name, **reason}, default=False)
