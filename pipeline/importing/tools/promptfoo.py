"""Reads what `promptfoo eval --output` writes as JSON or JSONL."""

import re
from collections import defaultdict

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Graded, Log, LogRecord, given, objects
from study.files import USUAL_NAMES, CellValue, FileRow, FileTable, column_key

_JUDGED = (
    *("llm-rubric", "agent-rubric", "search-rubric", "g-eval", "factuality", "model-graded"),
    *("answer-relevance", "context-", "conversation-relevance", "classifier", "moderation"),
    "trajectory:goal-success",
)
# Most graders report their own failure as the answer's, and only the reason tells the two apart.
_GRADER_ERROR = re.compile(
    r"(?!The )(\w+ ){0,2}(API( \w+)?|Ollama|Vertex AI|Service) error(:| \d{3})|Rate limit exceeded:"
    r"|Error (parsing output:|calling )|Could not (perform remote grading|extract JSON from)"
    r"|(No output|No embedding|Embedding not found)$|Unknown error fetching|Malformed response"
    r"|Model grader produced a malformed|Factuality checker output did not|Invalid category value"
    r"|\w*Error: (Request (failed|timed out)|fetch failed|Rate limited)"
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
    table.warn_of(len(rows) - len(answered), "left out {} results without an output")
    checks = [_checks(row) for row in answered]
    # Without a model's judgement among the assertions, their joint result is the judge.
    judged = any(each.default for results in checks for each in results)
    several = len({str(row.get("prompt.label")) for row in rows}) > 1
    graded = [
        (row.number, _record(row, several), [*results, _overall(row, default=not judged)])
        for row, results in zip(answered, checks, strict=True)
    ]
    return Log.graded(graded, ["graded_context"])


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
    results = _results(row)
    taken = [x.get("metadata.context") for x in results if x.get("assertion.contextTransform")]
    graded = [x for y in taken if y for x in (y if isinstance(y, list) else [y])]
    graded = [each for at, each in enumerate(graded) if each not in graded[:at]]
    return {"answer": row.get("response.output")} | given(
        id=row.get("id"),
        system=system,
        question=question,
        context=context or graded,
        graded_context=context and graded,
        references=variable("references"),
        vars=row.get("vars"),
        metadata=row.get("testCase.metadata"),
    )


def _results(row: FileRow) -> list[FileRow]:
    return [FileRow(0, each) for each in objects(row.get("gradingResult.componentResults"))]


def _overall(row: FileRow, default: bool) -> Graded:
    failed = any(map(_grader_failed, _weighted(_results(row))))
    passed, reason = None if failed else row.get("success") is True, row.get("gradingResult.reason")
    return Graded("overall", passed, row.get("score"), reason=reason, default=default)


def _checks(row: FileRow) -> list[Graded]:
    """A result for each metric. Assertions that share its name must all pass."""
    named = defaultdict(list)
    for each in _results(row):
        if isinstance(assertion := each.get("assertion"), dict):
            named[str(assertion.get("metric") or assertion.get("type"))].append(each)
    return [_joined(title, results, row) for title, results in named.items()]


def _joined(title: str, every: list[FileRow], row: FileRow) -> Graded:
    results = _weighted(every) or every
    failed, alone = any(map(_grader_failed, results)), len(results) == 1
    return Graded(
        title,
        None if failed or not _weighted(every) else all(x.get("pass") is True for x in results),
        results[0].get("score") if alone and not failed else None,
        results[0].get("assertion.threshold"),
        "\n".join(str(each.get("reason") or "") for each in results),
        "\n".join(_rubric(each, row) for each in results).strip(),
        any(map(_is_judged, results)),
    )


def _weighted(results: list[FileRow]) -> list[FileRow]:
    """promptfoo passes an assertion of weight 0 whatever its grader said."""
    return [each for each in results if each.get("assertion.weight") not in ("0", "0.0")]


def _is_judged(result: FileRow) -> bool:
    return str(result.get("assertion.type")).removeprefix("not-").startswith(_JUDGED)


def _rubric(result: FileRow, row: FileRow) -> str:
    """The rubric as its grader read it. Where the file lacks that, it is filled in again."""
    kind, value = result.get("assertion.type"), result.get("metadata.renderedAssertionValue")
    if not value and (template := result.get("assertion.value")):
        value = re.sub(
            r"\{\{ *([\w.]+) *\}\}", lambda x: str(row.get(f"vars.{x[1]}") or x[0]), str(template)
        )
    return "" if not value else str(value) if kind == "llm-rubric" else f"{kind}: {value}"


def _grader_failed(result: FileRow) -> bool:
    said = _is_judged(result) and _GRADER_ERROR.match(str(result.get("reason")))
    return bool(said or result.get("metadata.graderError"))
