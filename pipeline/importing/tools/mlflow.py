"""Reads MLflow's evaluation tables: `genai.evaluate`'s `result_df`, and `eval_results_table`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import filterfalse
from typing import Any

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Log, LogRecords, ToolMetric, given, metric_names, objects
from pipeline.importing.tools.spans import Span, read_span, tool_use
from study.files import CellValue, FileRow, FileTable
from study.files.values import JSON, depth_exceeded, unfolded

_VALUE = re.compile(r"(.+?)(?:/v\d+)?/(value|score)")
_EXPECTATION = re.compile(r"expected_\w+/value")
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
    cells, peoples = defaultdict[str, set[str]](set), set[str]()
    for row in table.rows():
        for column, (value, _) in _judged(row, values).items():
            cells[column] |= {str(value).lower()} - {"", "none", "nan"}
            peoples |= {column} if value != row.get(column) else set()
    metrics = {
        column: _metric(table, column, name, cells[column])
        for column, name in values.items()
        if not _EXPECTATION.fullmatch(column) and (cells[column] or column not in peoples)
    }

    def records() -> LogRecords:
        for row in filterfalse(_crashed, table.rows()):
            record = _of_trace(row) if traced else dict(row.cells)
            for column, (value, reason) in _judged(row, metrics).items():
                metric = metrics[column]
                record |= {metric.name: value, metric.columns["reason"]: reason}
                if "passed" in metric.columns:
                    record[metric.columns["passed"]] = _PASSED.get(str(value).lower())
            yield row.number, record

    evidence, sources = ("retrieved", "tools_called"), ["request"] if traced else []
    return Log(records, list(metrics.values()), evidence=evidence, sources=sources)


def _crashed(row: FileRow) -> bool:
    return str(row.get("state")).endswith("ERROR")


def _judged(row: FileRow, columns: Iterable[str]) -> dict[str, tuple[CellValue, CellValue]]:
    """Each column's value and reason. It may hold a person's expectation or feedback instead."""
    assessments = [FileRow(0, each) for each in objects(unfolded(row.get("assessments")))]
    found = {}
    for column in columns:
        stem = column.rpartition("/")[0]
        own = [each for each in assessments if each.get("assessment_name") == stem]
        scorers = [x for x in own if x.get("feedback") and x.get("source.source_type") != "HUMAN"]
        if len(scorers) == len(own):
            reason = row.get(f"{stem}/rationale") or row.get(f"{stem}/justification")
            found[column] = (row.get(column), reason)
        else:
            last = scorers[-1] if scorers else FileRow(0, {})
            found[column] = (last.get("feedback.value"), last.get("rationale"))
    return found


def _of_trace(row: FileRow) -> dict[str, CellValue]:
    cells = {
        role: next((cell for cell in map(row.get, places.split()) if cell is not None), None)
        for role, places in _PLACES.items()
    }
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
