"""Other tools' files as tables of answers. A new tool is a module here, and a line in `TOOLS`."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pipeline.importing.judges import asked_judges, split_cutoff
from pipeline.importing.layout import ImportLayout, JudgeColumns
from pipeline.importing.options import ImportOptions, items, named
from pipeline.importing.tasks import describes_a_task
from pipeline.importing.tools import (
    alpaca_eval,
    deepeval,
    inspect_ai,
    lm_eval,
    mlflow,
    named_values,
    openai_batch,
    promptfoo,
    ragas,
    spans,
)
from pipeline.importing.tools.logs import Log, ToolMetric, metric_name
from study import Task, UserError, log
from study.files import USUAL_NAMES, FileTable, column_key, record_table, reprs

TOOLS = {
    "harness": lm_eval.unpack,
    "inspect": inspect_ai.unpack,
    "promptfoo": promptfoo.unpack,
    "deepeval": deepeval.unpack,
    "ragas": ragas.unpack,
    "mlflow": mlflow.unpack,
    "batch": openai_batch.unpack,
    "alpaca_eval": alpaca_eval.unpack,
    "spans": spans.unpack,
    "scores": named_values.unpack,
}
"""Each gives a table's log, or None if it is not its tool's. The name is that of its judge."""
RECORD_KEYS = (deepeval.RECORD_KEY,)


def unpack_log(
    table: FileTable, options: ImportOptions, stored: Task | None, *, guess: bool = False
) -> tuple[FileTable, ImportOptions, Log]:
    """A tool's table of answers, the options that read it, and its log.

    Any other table stays. Where no task is `stored`, the metrics give one unless the flags do.
    """
    first = stored is None
    for tool, unpack in TOOLS.items():
        if found := unpack(table, options):
            flat = record_table(table.name, found.records, table.unit)
            columns = {role: role for role in ("id", "answer") if role in flat.header}
            stated = {k: v for k, v in options.columns.items() if k != "id" or v in flat.header}
            own_task = first and found.metrics and not _has_task(found, flat, options)
            options = replace(options, columns=columns | stated)
            flagged = options.asked_columns() or describes_a_task(options)
            if own_task and found.task:
                options = replace(options, task=found.task)
            elif own_task:
                options = _tool_task(tool, found.metrics, flat, options)
            elif first and found.plain and not (flagged or guess):
                log.warning(
                    f"{table.name} is read as short answers with references. To audit its own "
                    "scores, import it into a new study with "
                    f"--verdicts '{found.metrics[0].name}>=0.5'."
                )
            return *_with_evidence(found, flat, options, stored), replace(found, tool=tool)
    return table, options, Log(table.rows)


def _with_evidence(
    found: Log, table: FileTable, options: ImportOptions, stored: Task | None
) -> tuple[FileTable, ImportOptions]:
    """The table and options with which the evidence is shown, unless the flags put it to use."""
    used = {*map(column_key, options.columns.values()), *options.asked_columns()}
    held = [x for x in found.evidence if x in table.header and column_key(x) not in used]
    if stored is None:
        show, not_labels = [*items(options.show), *held], [*items(options.not_labels), *held]
        return table, replace(options, show=show, not_labels=not_labels)
    if hidden := [name for name in held if name not in stored.show]:
        log.warning(
            f"{table.name} holds {reprs(hidden)}, which this study's task does not show. For "
            "annotators to see all that the tool's graders saw, import it into a new study."
        )
    # An earlier file may have had evidence that no record of this one has.
    return replace(table, nested=[*table.nested, *({*found.evidence} - {*table.header})]), options


def _has_task(found: Log, table: FileTable, options: ImportOptions) -> bool:
    """Whether the flags name a task, or read the file as short answers with references."""
    if describes_a_task(options):
        return True
    if any(split_cutoff(item)[1] for item in items(options.verdicts)):
        return False
    has_references = "references" in options.columns or table.has(*USUAL_NAMES["references"])
    flags = options.columns or options.scores or options.confidences or options.mapping
    return bool(has_references and (found.plain or flags))


def _tool_task(
    tool: str, metrics: Sequence[ToolMetric], table: FileTable, options: ImportOptions
) -> ImportOptions:
    """The options with a task that has a criterion for each metric that is to be imported."""
    asked = named([split_cutoff(item)[0] for item in items(options.verdicts)]).values()
    own = (_find(metrics, column) or ToolMetric(metric_name(column), {}) for column in asked)
    chosen = list({each.name: each for each in own}.values()) or _defaults(metrics, table)
    criteria, show = [], items(options.show)
    for each in chosen:
        passing: dict[str, Any] = {"classes": ["pass", "fail"], "flag": ["fail"]}
        scale = {"scale": each.grades} if each.grades else passing
        rubric = each.rubric or f"Judge the answer on: {each.name.replace('_', ' ')}."
        if "rubric" in each.columns:  # It differs from answer to answer.
            show.append(f"{each.name}_rubric={each.columns['rubric']}")
            rubric = f"Does the answer meet what {each.name}_rubric says?"
        criteria.append({"name": each.name, "rubric": rubric, **scale})
    return replace(options, task={"name": tool, "criteria": criteria}, show=show)


def tool_judges(found: Log, layout: ImportLayout) -> list[JudgeColumns]:
    """The judges that `--verdicts` names, or else the tool's own on each of the task's criteria."""
    metrics, options, task = found.metrics, layout.options, layout.task
    criteria = {column_key(name): name for name in task.names}
    if not (options.verdicts or task.baseline) and any(each.default for each in metrics):
        fitting = [each.name for each in metrics if column_key(each.name) in criteria]
        if not fitting and len(criteria) > 1:
            return []
        every = [each.name for each in metrics if each.default]
        own = [f"{found.tool}.{criteria[column_key(name)]}={name}" for name in fitting]
        options = replace(options, verdicts=own or every)
    return [_completed(x, _find(metrics, x.source), layout) for x in asked_judges(layout, options)]


def _completed(
    judge: JudgeColumns, metric: ToolMetric | None, layout: ImportLayout
) -> JudgeColumns:
    """A judge whose column is a metric's, with that metric's further columns."""
    if metric is None:
        return judge
    mapped = any(meaning != "blank" for meaning in layout.options.mapping.values())
    stated = {role: judge.columns[role] for role in judge.columns.keys() - {"verdict", "score"}}
    if judge.cutoff or (mapped and "reply" not in metric.columns):  # The user says what passes.
        reason = {role: metric.columns[role] for role in metric.columns.keys() & {"reason"}}
        role = "score" if judge.cutoff else "verdict"
        return replace(judge, columns={role: metric.name, **reason, **stated})
    if metric.assumed:
        log.warning(
            f"{layout.table.name} states no threshold for {metric.name}, so {metric.cutoff} "
            f"passes. For another, pass --verdicts {shlex.quote(f'{metric.name}{metric.cutoff}')} "
            "with yours."
        )
    return replace(judge, columns={**metric.columns, **stated}, cutoff=metric.cutoff)


def _find(metrics: Sequence[ToolMetric], column: str) -> ToolMetric | None:
    keys = (column_key(column), column_key(metric_name(column)))
    return next((each for each in metrics if column_key(each.name) in keys), None)


def _defaults(metrics: Sequence[ToolMetric], table: FileTable) -> list[ToolMetric]:
    if defaults := [each for each in metrics if each.default]:
        return defaults
    raise UserError(
        f"{table.name} does not say when an answer passes on {reprs(x.name for x in metrics)}. "
        f"State it, as in --verdicts '{metrics[0].name}>=0.5', with <= where lower is better."
    )
