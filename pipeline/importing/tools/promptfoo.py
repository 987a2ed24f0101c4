"""Reads what `promptfoo eval --output` writes as JSON or JSONL."""

from collections import defaultdict
from typing import Any

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import (
    Graded,
    Log,
    LogRecord,
    given,
    graded_log,
    objects,
    warn_of,
)
from study.files import USUAL_NAMES, CellValue, FileRow, FileTable, column_key

_JUDGED = (
    *("llm-rubric", "agent-rubric", "search-rubric", "g-eval", "factuality", "model-graded"),
    *("answer-relevance", "context-", "conversation-relevance", "classifier", "moderation"),
)


def unpack(table: FileTable, options: ImportOptions) -> Log | None:
    if {"gradingResult", "promptIdx"} <= {*table.header}:
        rows = list(table.rows())
    elif "results.results" in table.nested:
        results = objects(next(table.rows()).get("results.results"))
        rows = [FileRow(number, each) for number, each in enumerate(results, 1)]
    else:
        return None
    if not any("success" in row.cells for row in rows):
        return None
    answered = [row for row in rows if row.get("response.output") is not None]
    warn_of(table, len(rows) - len(answered), "left out {} results without an output")
    checks = [_checks(row) for row in answered]
    # Without a model's judgement among the assertions, their joint result is the judge.
    judged = any(each.default for results in checks for each in results)
    several = len({str(row.get("prompt.label")) for row in rows}) > 1
    return graded_log(
        [
            (row.number, _record(row, several), [*results, _overall(row, default=not judged)])
            for row, results in zip(answered, checks, strict=True)
        ]
    )


def _record(row: FileRow, several_prompts: bool) -> LogRecord:
    def variable(role: str) -> CellValue:
        names, held = set(map(column_key, USUAL_NAMES[role])), row.get("vars")
        cells = held.items() if isinstance(held, dict) else ()
        return next((cell for name, cell in cells if column_key(name) in names), None)

    system = str(row.get("provider.label") or row.get("provider.id") or "")
    if several_prompts:
        system += f"/prompt-{str(row.get('promptId'))[:6]}"
    context = variable("context")
    # The rendered prompt would show the context a second time.
    question = (variable("question") if context else None) or row.get("prompt.raw")
    return {"answer": row.get("response.output")} | given(
        id=row.get("id"),
        system=system,
        question=question,
        context=context,
        references=variable("references"),
        vars=row.get("vars"),
        metadata=row.get("testCase.metadata"),
    )


def _overall(row: FileRow, default: bool) -> Graded:
    failed = any(map(_grader_failed, objects(row.get("gradingResult.componentResults"))))
    passed = None if failed else row.get("success") is True
    return Graded(
        "overall", passed, row.get("score"), None, row.get("gradingResult.reason"), "", default
    )


def _checks(row: FileRow) -> list[Graded]:
    """A result for each metric. Assertions that share its name must all pass."""
    named = defaultdict(list)
    for each in objects(row.get("gradingResult.componentResults")):
        if isinstance(assertion := each.get("assertion"), dict):
            named[str(assertion.get("metric") or assertion.get("type"))].append(each)
    return [_joined(title, results) for title, results in named.items()]


def _joined(title: str, results: list[dict[str, Any]]) -> Graded:
    assertions = [each["assertion"] for each in results]
    failed, alone = any(map(_grader_failed, results)), len(results) == 1
    return Graded(
        title,
        None if failed else all(each.get("pass") is True for each in results),
        results[0].get("score") if alone and not failed else None,
        assertions[0].get("threshold"),
        "\n".join(str(each.get("reason") or "") for each in results),
        "\n".join(map(_rubric, assertions)).strip(),
        any(str(each.get("type")).removeprefix("not-").startswith(_JUDGED) for each in assertions),
    )


def _rubric(assertion: dict[str, Any]) -> str:
    kind, value = assertion.get("type"), assertion.get("value")
    return "" if not value else str(value) if kind == "llm-rubric" else f"{kind}: {value}"


def _grader_failed(result: dict[str, Any]) -> bool:
    """promptfoo counts this as a failure of the answer."""
    return bool(FileRow(0, result).get("metadata.graderError"))
