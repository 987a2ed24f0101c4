"""Reads what `promptfoo eval --output` writes as JSON or JSONL."""

import re
from collections import defaultdict

from pipeline.importing.options import ImportOptions
from pipeline.importing.tools.logs import Graded, Log, LogRecord, given, objects
from pipeline.importing.tools.promptfoo_failures import failures
from study.files import USUAL_NAMES, CellValue, FileRow, FileTable, Rows, column_key

_JUDGED = (
    *("llm-rubric", "agent-rubric", "search-rubric", "g-eval", "factuality", "model-graded"),
    *("answer-relevance", "context-", "conversation-relevance", "classifier", "moderation"),
    "trajectory:goal-success",
)
_CALLING_OUT = (*_JUDGED, "similar", "select-best", "webhook", "promptfoo:redteam:")
_SEEING_THE_PROMPT = ("factuality", "model-graded", "g-eval")
_GRADED_OUTPUT = re.compile(r"<Output>\n(.*)\n</Output>\n<Rubric>", re.S)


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
    assertions = list(map(_results, answered))
    asked = [each for own in assertions for each in own if _is_of(each, _CALLING_OUT)]
    for each, failed in zip(asked, failures(asked), strict=True):
        each.cells["failed"] = failed
    table.warn_of(
        sum(bool(each.get("failed")) for each in asked),
        "{} assertions have no verdict, since their grader gave an error or no usable reply",
    )
    table.warn_of(
        sum(_is_transformed(each) and _graded_output(each) is None for each in asked),
        "{} assertions graded what a `transform` made of the answer, which the file does not hold. "
        "Annotators see the whole answer and the transform's code",
    )
    checks = list(map(_checks, answered, assertions))
    # Without a model's judgement among the assertions, their joint result is the judge.
    judged = any(each.default for own in checks for each in own)
    several = len({str(row.get("prompt.label")) for row in rows}) > 1
    graded = [
        (row.number, _record(row, own, several), [*metrics, _overall(row, own, default=not judged)])
        for row, own, metrics in zip(answered, assertions, checks, strict=True)
    ]
    return Log.graded(graded, ["graded_prompt", "graded_context", "graded_output"])


def _record(row: FileRow, results: Rows, several_prompts: bool) -> LogRecord:
    def variable(role: str) -> CellValue:
        names, held = set(map(column_key, USUAL_NAMES[role])), row.get("vars")
        cells = held.items() if isinstance(held, dict) else ()
        return next((cell for name, cell in cells if column_key(name) in names), None)

    system = str(row.get("provider.label") or row.get("provider.id") or "")
    if several_prompts:
        system += f"/prompt-{str(row.get('promptId'))[:6]}"
    context, prompt = variable("context"), row.get("prompt.raw")
    # The rendered prompt shows the context a second time, so it comes only if a grader saw it.
    question = (variable("question") if context else None) or prompt
    prompted = question != prompt and any(_is_of(each, _SEEING_THE_PROMPT) for each in results)
    taken = [x.get("metadata.context") for x in results if x.get("assertion.contextTransform")]
    graded = [x for y in taken if y for x in (y if isinstance(y, list) else [y])]
    graded = [each for at, each in enumerate(graded) if each not in graded[:at]]
    return {"answer": row.get("response.output")} | given(
        id=row.get("id"),
        system=system,
        question=question,
        context=context or graded,
        graded_prompt=prompt if prompted else None,
        graded_context=context and graded,
        graded_output="\n\n".join(map(_transformation, filter(_is_transformed, results))),
        references=variable("references"),
        vars=row.get("vars"),
        metadata=row.get("testCase.metadata"),
    )


def _results(row: FileRow) -> list[FileRow]:
    """Each assertion's result. promptfoo lists a result's parts after it, as if they were more."""
    every = objects(row.get("gradingResult.componentResults"))
    parts = [
        part | {"assertion": whole.get("assertion")}
        for whole in every
        for part in objects(whole.get("componentResults"))
        if not part.get("assertion")
    ]
    grader = row.get("testCase.options.provider")
    return [FileRow(0, each | {"grader": grader}) for each in every if each not in parts]


def _overall(row: FileRow, results: Rows, default: bool) -> Graded:
    passed: bool | None = row.get("success") is True
    score, reason = row.get("score"), row.get("gradingResult.reason")
    if any(_is_of(each, ("human",)) for each in results):  # A rating overwrites all three.
        own = [each.get("pass") is True for each in results if not _is_of(each, ("human",))]
        passed = all(own) if own and row.get("testCase.threshold") is None else None
        score = reason = None
    crashed = row.get("failureReason") == "2"
    if crashed or reason == "No assertions" or any(x.get("failed") for x in _weighted(results)):
        passed = score = None
    return Graded("overall", passed, score, reason=reason, default=default)


def _checks(row: FileRow, results: Rows) -> list[Graded]:
    """A result for each metric. Assertions that share its name must all pass."""
    named = defaultdict(list)
    for each in results:
        if isinstance(each.get("assertion"), dict):
            named[_title(each)].append(each)
    checks = [_joined(title, own, row) for title, own in named.items()]
    for at, each in enumerate(results):
        rule = FileRow(0, {"assertion": each.get("metadata.assertionSet")})
        if rule.get("assertion.metric") or rule.get("assertion.threshold"):
            members = results[at + 1 :][: len(objects(each.get("componentResults")))]
            checks.append(_of_set(each, rule, _joined(_title(rule), members or [each], row)))
    return checks


def _of_set(result: FileRow, rule: FileRow, members: Graded) -> Graded:
    """An `assert-set` has a verdict of its own: with a threshold, not every member need pass."""
    passed = None if members.passed is None else result.get("pass") is True
    share = rule.get("assertion.threshold")
    rubric = f"A share of {share} of these is enough:\n" * bool(share) + members.rubric
    score = None if passed is None else result.get("score")
    return members._replace(passed=passed, score=score, threshold=share, rubric=rubric)


def _joined(title: str, every: Rows, row: FileRow) -> Graded:
    results = _weighted(every) or every
    failed, alone = any(each.get("failed") for each in results), len(results) == 1
    return Graded(
        title,
        None if failed or not _weighted(every) else all(x.get("pass") is True for x in results),
        results[0].get("score") if alone and not failed else None,
        results[0].get("assertion.threshold"),
        "\n".join(str(each.get("reason") or "") for each in results),
        "\n".join(_rubric(each, row) for each in results).strip(),
        any(_is_of(each, _JUDGED) for each in results),
    )


def _weighted(results: Rows) -> Rows:
    """promptfoo passes an assertion of weight 0 whatever its grader said."""
    return [each for each in results if each.get("assertion.weight") not in ("0", "0.0")]


def _is_of(result: FileRow, types: tuple[str, ...]) -> bool:
    return str(result.get("assertion.type")).removeprefix("not-").startswith(types)


def _title(result: FileRow) -> str:
    return str(result.get("assertion.metric") or result.get("assertion.type"))


def _rubric(result: FileRow, row: FileRow) -> str:
    """The rubric as its grader read it. Where the file lacks that, it is filled in again."""
    kind, value = result.get("assertion.type"), result.get("metadata.renderedAssertionValue")
    if not value and (template := result.get("assertion.value")):
        value = re.sub(
            r"\{\{ *([\w.]+) *\}\}", lambda x: str(row.get(f"vars.{x[1]}") or x[0]), str(template)
        )
    return "" if not value else str(value) if kind == "llm-rubric" else f"{kind}: {value}"


def _is_transformed(result: FileRow) -> bool:
    return bool(result.get("assertion.transform")) and _is_of(result, _JUDGED)


def _graded_output(result: FileRow) -> str | None:
    """The file has an assertion's transformed output only inside a rubric's usual prompt."""
    found = _GRADED_OUTPUT.match(str(result.get("metadata.renderedGradingPrompt.-1.content")))
    return found[1] if found else None


def _transformation(result: FileRow) -> str:
    code, output = result.get("assertion.transform"), _graded_output(result)
    said = f"For {_title(result)}, judge only what `{code}` makes of the answer"
    return f"{said}." if output is None else f"{said}:\n{output}"
