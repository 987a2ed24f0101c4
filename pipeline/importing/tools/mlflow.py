"""Reads MLflow's evaluation tables: `genai.evaluate`'s `result_df`, and `eval_results_table`."""

import re

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import (
    Log,
    LogRecord,
    LogRecords,
    ToolMetric,
    given,
    metric_names,
)
from study.files import FileRow, FileTable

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
    titles = {each[0]: each[1] for each in found if each}
    values = dict(zip(titles, metric_names(titles.values()), strict=True))
    traced = {"trace_id", "request", "response"} <= {*table.header}
    if not values or not (traced or "outputs" in table.header):
        return None
    metrics = {
        column: _metric(table, column, name)
        for column, name in values.items()
        if not _EXPECTATION.fullmatch(column)
    }

    def records() -> LogRecords:
        for row in table.rows():
            record = _of_trace(row) if traced else dict(row.cells)
            for column, metric in metrics.items():
                record[metric.name] = row.get(column)
                stem = column.rpartition("/")[0]
                reason = row.get(f"{stem}/rationale") or row.get(f"{stem}/justification")
                record[metric.columns["reason"]] = reason
                if "passed" in metric.columns:
                    record[metric.columns["passed"]] = _PASSED.get(str(row.get(column)).lower())
            yield row.number, record

    return Log(records, list(metrics.values()))


def _of_trace(row: FileRow) -> LogRecord:
    cells = {
        role: next((cell for cell in map(row.get, places.split()) if cell is not None), None)
        for role, places in _PLACES.items()
    }
    return given(id=row.get("trace_id"), request=row.get("request"), **cells) | {
        "answer": cells["answer"]
    }


def _metric(table: FileTable, column: str, name: str) -> ToolMetric:
    reason = {"reason": f"{name}.reason"}
    cells = {str(row.get(column)).lower() for row in table.rows()} - {"", "none", "nan"}
    if cells and cells <= _PASSED.keys():
        return ToolMetric(name, {"passed": f"{name}.passed", **reason})
    # A judge of `eval_results_table` grades from 1 to 5, and is the only metric to justify that.
    judged = f"{column.rpartition('/')[0]}/justification" in table.header
    if judged and all(re.fullmatch(r"[1-5](\.0)?", cell) for cell in cells):
        return ToolMetric(name, {"verdict": name, **reason}, grades=(1, 5))
    return ToolMetric(name, {"verdict": name, **reason}, default=False)
