"""What every tool's file is turned into: flat, numbered records, and the metrics among them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, product
from statistics import fmean
from string import ascii_uppercase
from typing import Any, NamedTuple, TypeVar

from study import Cutoff
from study.files import USUAL_KEYS, CellValue, FileTable, column_key

MetricKey = TypeVar("MetricKey")
LogRecord = dict[str, CellValue]
LogRecords = Iterator[tuple[int, LogRecord]]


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
    plain = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", title))
    name = plain.strip("_-").lower()[:40] or "metric"
    return f"{name}_score" if column_key(name) in USUAL_KEYS else name


def metric_names(titles: Mapping[MetricKey, str]) -> dict[MetricKey, str]:
    """A name for each. Where two would get the same, the later ones are numbered."""
    names: dict[str, str] = {}
    for plain in map(metric_name, titles.values()):
        numbered = (f"{plain[:36]}_{number}" for number in count(2))
        name = next(x for x in chain([plain], numbered) if column_key(x) not in names)
        names[column_key(name)] = name
    return dict(zip(titles, names.values(), strict=True))


class Graded(NamedTuple):
    """One metric's result on one answer. `passed` is None where the metric failed to run."""

    title: str
    passed: bool | None
    score: Any = None
    threshold: Any = None
    reason: Any = None
    rubric: str = ""
    default: bool = True


@dataclass(frozen=True)
class Log:
    """A record's keys are roles, metrics' columns, and whatever else may be of use.

    A file that is `plain` is read as `qa` if it has references and no flag says otherwise.
    `evidence` are further keys that its graders saw, and so annotators must. `task` is a preset.
    `sources` are the keys out of which a role has been read.
    """

    records: Callable[[], LogRecords]
    metrics: Sequence[ToolMetric] = ()
    plain: bool = False
    evidence: Sequence[str] = ()
    task: str | None = None
    sources: Sequence[str] = ()
    tool: str = ""

    @classmethod
    def graded(
        cls, rows: Sequence[tuple[int, LogRecord, list[Graded]]], evidence: Sequence[str]
    ) -> "Log":
        """The log of a tool that says of each answer, for each metric, whether it passed."""
        by_name: dict[str, list[Graded]] = defaultdict(list)
        # A case may have one metric twice, with two models or thresholds.
        titles = ([each.title for each in results] for _, _, results in rows)
        keys = [[(x, own[:at].count(x)) for at, x in enumerate(own)] for own in titles]
        names = metric_names({key: key[0] for key in chain(*keys)})
        for (_, record, results), own in zip(rows, keys, strict=True):
            for each, key in zip(results, own, strict=True):
                by_name[name := names[key]].append(each)
                record |= {name: each.score, f"{name}.passed": each.passed}
                record |= {f"{name}.reason": each.reason, f"{name}.rubric": each.rubric}
        metrics = [_metric(name, results) for name, results in by_name.items()]
        unused = [f"{each.name}.rubric" for each in metrics if "rubric" not in each.columns]
        for (_, record, _), column in product(rows, unused):
            record.pop(column, None)
        return cls(lambda: (row[:2] for row in rows), metrics, evidence=evidence)

    def unused(self, table: FileTable, used: set[str]) -> list[str]:
        """The columns that are not `used`. A metric's further ones go by its name."""
        used = {*used, *self.sources}
        used |= {each.name for each in self.metrics if used & {*each.columns.values()}}
        parts = {x for each in self.metrics for x in each.columns.values() if x != each.name}
        return [column for column in table.header if column not in used | parts]


def identity(system: str, dataset: str, item: str, repeat: str = "") -> LogRecord:
    """Logs number their items afresh for each task and model, so an id names all three."""
    question_id = "/".join(filter(None, (dataset, item)))
    answer_id = "/".join(filter(None, (system, question_id, repeat)))
    return {"id": answer_id, "system": system, "dataset": dataset, "question_id": question_id}


def given(**cells: CellValue) -> LogRecord:
    """The cells that hold something, so that a role which no record has gets no column."""
    return {name: cell for name, cell in cells.items() if cell not in (None, "", [])}


def objects(cell: CellValue) -> list[dict[str, Any]]:
    return [each for each in cell if isinstance(each, dict)] if isinstance(cell, list) else []


def _metric(name: str, results: list[Graded]) -> ToolMetric:
    rubrics = {each.rubric for each in results}
    roles = ["passed", "reason", *(["rubric"] if len(rubrics) > 1 else [])]
    columns = {role: f"{name}.{role}" for role in roles}
    metric = ToolMetric(name, columns, rubric=min(rubrics), default=results[0].default)
    try:
        ran = (each for each in results if each.passed is not None)
        scored = [(each.passed, float(each.score)) for each in ran if each.score is not None]
        limits: set[Any] = {float(x.threshold) if x.threshold else None for x in results}
    except (TypeError, ValueError):
        return metric
    # Tools do not say whether higher is better, but their own verdicts show it.
    if len(limits) == 1 and None not in limits:
        for cutoff in (Cutoff(">=", *limits), Cutoff("<=", *limits)):
            if all(cutoff.passes(score) == passed for passed, score in scored):
                return replace(metric, columns={"score": name, **columns}, cutoff=cutoff)
    # With no one rule, a score counts as higher for a pass, so one that is seen to be lower goes.
    sides = [[score for passed, score in scored if passed is side] for side in (True, False)]
    lower = all(sides) and fmean(sides[0]) < fmean(sides[1])
    return metric if lower else replace(metric, columns={"score": name, **columns})


class Choices:
    """The options of a multiple-choice question, each under its letter."""

    def __init__(self, options: Sequence[object]) -> None:
        self._options = options
        # After Z, Inspect goes on with 1.
        self.marks = [*ascii_uppercase, *map(str, range(1, len(options)))][: len(options)]
        self._lines = {x: f"{x}) {text}" for x, text in zip(self.marks, options, strict=True)}

    def question(self, text: str) -> str:
        """The question in full, since a letter means nothing without the options."""
        return "\n".join([f"{text}\n", *self._lines.values()])

    def references(self, target: CellValue) -> CellValue:
        """`B` as `B) Paris` and `B`. A target that names no options stays as it is."""
        text = " ".join(map(str, target if isinstance(target, list) else [target]))
        named = re.findall(r"[0-9]+|\w", text.upper())
        if not named or not {*named} <= {*self.marks} or (len(text) > 1 and text in self._options):
            return target
        return [", ".join(self._lines[mark] for mark in named), ", ".join(named)]
