"""Reads DeepEval's test runs."""

from typing import Any

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Graded, Log, LogRecord, given, objects
from study.files import CellValue, FileRow, FileTable, column_key

RECORD_KEY = "metricsData"
"""It tells the list of test cases from a run's other lists."""
_LISTS = ("testCases", "conversationalTestCases")
_EVIDENCE = ("scenario", "user_description", "expected_context", "tools_called", "expected_tools")


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if table.has(RECORD_KEY):
        cases = [row.cells for row in table.rows()]
        cases += [case for name in _LISTS for case in objects(table.outer.get(name))]
    elif {"testRunData", *_LISTS} & {*table.header}:
        run = next(table.rows())
        places = (*_LISTS, *(f"testRunData.{name}" for name in _LISTS))
        cases = [case for place in places for case in objects(run.get(place))]
    else:
        return None
    # A file has camelCase, and the objects that `evaluate` returns have snake_case.
    rows = (FileRow(0, {column_key(key): cell for key, cell in each.items()}) for each in cases)
    graded = [(number, _record(row), _results(row)) for number, row in enumerate(rows, 1)]
    return Log.graded(graded, _EVIDENCE)


def _record(case: FileRow) -> LogRecord:
    turns = objects(case.get("turns"))
    held = (turn.get("retrievalContext") for turn in turns)
    retrieved = [text for texts in held if isinstance(texts, list) for text in texts]
    found = case.get("retrievalcontext") or retrieved
    turns = [{key: x for key, x in turn.items() if key != "retrievalContext"} for turn in turns]
    return {"answer": turns or case.get("actualoutput")} | given(
        name=case.get("name"),
        question=case.get("input"),
        context=found or case.get("context"),
        expected_context=found and case.get("context"),
        scenario=case.get("scenario"),
        user_description=case.get("userdescription"),
        tools_called=_as_chat(case.get("toolscalled")),
        expected_tools=_as_chat(case.get("expectedtools")),
        references=case.get("expectedoutput") or case.get("expectedoutcome"),
        metadata=case.get("metadata") or case.get("additionalmetadata"),
    )


def _as_chat(calls: CellValue) -> CellValue:
    return calls and [{"role": "assistant", "tool_calls": calls}]


def _results(case: FileRow) -> list[Graded]:
    """A run's file keeps the verdict on a case's `Expectations` apart from its metrics."""
    results = list(map(_graded, objects(case.get("metricsdata"))))
    if isinstance(expected := case.get("expectationsdata"), dict):
        verdicts = objects(expected.get("verdicts"))
        rubric = "\n".join(f"{each.get('kind')}: {each.get('condition')}" for each in verdicts)
        results.append(_graded(expected | {"name": "Expectations"})._replace(rubric=rubric))
    return results


def _graded(metric: dict[str, Any]) -> Graded:
    # DeepEval counts a metric that raised an error as failed.
    passed = None if metric.get("error") else metric.get("success")
    reason = metric.get("error") or metric.get("reason")
    title = str(metric.get("name"))
    return Graded(title, passed, metric.get("score"), metric.get("threshold"), reason)
