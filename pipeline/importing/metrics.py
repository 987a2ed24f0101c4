"""What another tool measured on each answer, and the task and judges that follow from it."""

import logging
import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

from pipeline.importing.judges import JudgeColumns, asked_judges, split_cutoff
from pipeline.importing.options import ImportOptions, items, named
from study import Cutoff, Task, UserError
from study.files import USUAL_NAMES, FileTable, column_key, listed

_log = logging.getLogger("labelaudit")


@dataclass(frozen=True)
class ToolMetric:
    """`name` is the column of its values, and `columns` has that and its others by role.

    The tool's verdict is in the role `passed`, `verdict` or `reply`, or follows from `cutoff`.
    An `assumed` cutoff is not the tool's own. A `default` metric needs no `--verdicts`.
    """

    name: str
    columns: Mapping[str, str]
    cutoff: Cutoff | None = None
    assumed: bool = False
    grades: tuple[int, int] | None = None
    rubric: str = ""
    default: bool = True


def metric_name(title: str) -> str:
    """A tool's title for a metric, as a name that serves for a column and for a criterion."""
    name = (
        re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", title)).strip("_-").lower()[:40]
        or "metric"
    )
    roles = {column_key(usual) for names in USUAL_NAMES.values() for usual in names}
    return f"{name}_score" if column_key(name) in roles else name


def metric_names(titles: Iterable[str]) -> list[str]:
    """A name for each. Where two would get the same, the later ones are numbered."""
    names: dict[str, str] = {}
    for plain in map(metric_name, titles):
        numbered = (f"{plain[:36]}_{number}" for number in count(2))
        name = next(x for x in chain([plain], numbered) if column_key(x) not in names)
        names[column_key(name)] = name
    return list(names.values())


def tool_task(
    tool: str, metrics: Sequence[ToolMetric], table: FileTable, options: ImportOptions
) -> ImportOptions:
    """The options with a task that has a criterion for each metric that is to be imported."""
    asked = named([split_cutoff(item)[0] for item in items(options.verdicts)]).values()
    own = (_find(metrics, column) or ToolMetric(metric_name(column), {}) for column in asked)
    chosen = list({each.name: each for each in own}.values()) or _defaults(metrics, table)
    criteria, show = [], items(options.show)
    for each in chosen:
        scale: dict[str, Any] = {"classes": ["pass", "fail"], "flag": ["fail"]}
        rubric = each.rubric or f"Judge the answer on: {each.name.replace('_', ' ')}."
        if "rubric" in each.columns:  # It differs from answer to answer.
            show.append(f"{each.name}_rubric={each.columns['rubric']}")
            rubric = f"Does the answer meet what {each.name}_rubric says?"
        criteria.append(
            {
                "name": each.name,
                "rubric": rubric,
                **({"scale": each.grades} if each.grades else scale),
            }
        )
    return replace(options, task={"name": tool, "criteria": criteria}, show=show)


def tool_judges(
    tool: str, metrics: Sequence[ToolMetric], table: FileTable, task: Task, options: ImportOptions
) -> list[JudgeColumns]:
    """The judges that `--verdicts` names, or else the tool's own on each of the task's criteria."""
    criteria = {column_key(each.name): each.name for each in task.criteria}
    if not (options.verdicts or task.baseline) and any(each.default for each in metrics):
        fitting = [each.name for each in metrics if column_key(each.name) in criteria]
        if not fitting and len(criteria) > 1:
            return []
        every = [each.name for each in metrics if each.default]
        own = [f"{tool}.{criteria[column_key(name)]}={name}" for name in fitting]
        options = replace(options, verdicts=own or every)
    judges = asked_judges(options, table, task)
    mapped = any(meaning != "blank" for meaning in options.mapping.values())
    return [_completed(judge, metrics, table, mapped) for judge in judges]


def _completed(
    judge: JudgeColumns, metrics: Sequence[ToolMetric], table: FileTable, mapped: bool
) -> JudgeColumns:
    """A judge whose column is a metric's, with that metric's further columns."""
    metric = _find(metrics, judge.source)
    if metric is None:
        return judge
    stated = {role: judge.columns[role] for role in judge.columns.keys() - {"verdict", "score"}}
    if judge.cutoff or (mapped and "reply" not in metric.columns):  # The user says what passes.
        reason = {role: metric.columns[role] for role in metric.columns.keys() & {"reason"}}
        role = "score" if judge.cutoff else "verdict"
        return replace(judge, columns={role: metric.name, **reason, **stated})
    if metric.assumed:
        _log.warning(
            f"{table.name} states no threshold for {metric.name}, so {metric.cutoff} passes. For "
            f"another, pass --verdicts {shlex.quote(f'{metric.name}{metric.cutoff}')} with yours."
        )
    return replace(judge, columns={**metric.columns, **stated}, cutoff=metric.cutoff)


def _find(metrics: Sequence[ToolMetric], column: str) -> ToolMetric | None:
    keys = (column_key(column), column_key(metric_name(column)))
    return next((each for each in metrics if column_key(each.name) in keys), None)


def _defaults(metrics: Sequence[ToolMetric], table: FileTable) -> list[ToolMetric]:
    if defaults := [each for each in metrics if each.default]:
        return defaults
    raise UserError(
        f"{table.name} does not say when an answer passes on {listed(x.name for x in metrics)}. "
        f"State it, as in --verdicts '{metrics[0].name}>=0.5', with <= where lower is better."
    )
