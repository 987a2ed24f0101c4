"""A judge's columns, which `--verdicts`, `--swapped` and `--reasons` name, and their verdicts."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from judge.replies import Terms, read_verdict
from pipeline.importing.options import ImportOptions, items, named
from study import Cutoff, Task, UserError, Value, spelling, transcript
from study.database import Parts
from study.files import (
    CellError,
    CellValue,
    FileTable,
    NumberColumn,
    as_name,
    column_key,
    listed,
    shown,
    vocabularies,
)
from study.files.contents import as_content
from study.files.table import Rows, cells_in

_CUTOFF = re.compile(r"\s*(>=|<=|>|<)\s*([+-]?(?:\d{1,99}\.?\d*|\.\d+)(?:[eE][+-]?\d\d?)?)\s*$")


@dataclass(frozen=True)
class JudgeColumns:
    """One labeler's columns, by the roles of a long table: `verdict`, `score`, `reason` and so on.

    `criterion` is None where each row names its own. With a `cutoff`, the score is the verdict.
    """

    name: str
    criterion: str | None
    columns: Mapping[str, str]
    cutoff: Cutoff | None = None

    @property
    def source(self) -> str:
        """The column that `--verdicts` names."""
        return next(iter(self.columns.values()))


def as_cutoff(cell: CellValue) -> Cutoff | None:
    """A cell such as `>=0.5`, as `export` writes it."""
    rest, cutoff = split_cutoff(as_name(cell))
    if rest:
        raise CellError(f"{shown(cell)} is no rule such as >=0.5. Correct or empty the cell.")
    return cutoff


def split_cutoff(item: str) -> tuple[str, Cutoff | None]:
    match: Any = _CUTOFF.search(item)
    return (item[: match.start()], Cutoff(match[1], float(match[2]))) if match else (item, None)


def asked_judges(
    options: ImportOptions, table: FileTable, task: Task, *, rows_name_criteria: bool = False
) -> list[JudgeColumns]:
    """In a long table, what stands here for a column is a labeler's name in the file."""
    cutoffs: dict[str, Cutoff | None] = {}
    plain = []
    for item in items(options.verdicts):
        # A column may itself be called "score>0.5".
        literal = {item, item.partition("=")[2]} & {*table.header}
        rest, cutoff = (item, None) if literal else split_cutoff(item)
        [name] = named(rest)
        if cutoffs.setdefault(name, cutoff) != cutoff:
            raise UserError(f"--verdicts names {name!r} twice. Write NAME=COLUMN for one of them.")
        plain.append(rest)
    sources = named(plain)
    further = {"reversed": named(options.swapped), "reason": named(options.reasons)}
    if further["reversed"] and not task.paired:
        raise UserError("--swapped is for pairs of answers. Import them with --task pairwise.")
    for flag, given in zip(("--swapped", "--reasons"), further.values(), strict=True):
        if strays := [name for name in given if name not in sources]:
            raise UserError(
                f"{flag} names {strays[0]!r}, which is not among --verdicts. Write "
                f"{flag} NAME=COLUMN, with the NAME that --verdicts gives the judge."
            )
    judges = []
    for key, source in sources.items():
        name, criterion = _name_and_criterion(key, source, task, rows_name_criteria)
        columns = {"score" if cutoffs[key] else "verdict": source}
        columns |= {role: given[key] for role, given in further.items() if key in given}
        judges.append(JudgeColumns(name, criterion, columns, cutoffs[key]))
    return judges


def _name_and_criterion(
    key: str, source: str, task: Task, rows_name_criteria: bool
) -> tuple[str, str | None]:
    criteria = [each.name for each in task.criteria]
    name, _, last = key.rpartition(".")
    if name and last in criteria and (len(criteria) > 1 or key != source):
        return name, last
    if rows_name_criteria:
        return key, None
    if len(criteria) == 1:
        return key, criteria[0]
    if namesakes := [each for each in criteria if column_key(each) == column_key(source)]:
        return key, namesakes[0]
    raise UserError(
        f"The task has the criteria {listed(criteria)}. Say which one {source!r} is about, as in "
        f"--verdicts {shlex.quote(f'NAME.{criteria[0]}={source}')}."
    )


def reasons_for(values: Iterable[object]) -> list[str | None]:
    return ["blank in the imported file" if each is None else None for each in values]


class VerdictReader:
    def __init__(
        self, table: FileTable, task: Task, columns: Mapping[str, str], options: ImportOptions
    ) -> None:
        self._table, self._task, self._columns = table, task, columns
        self._words = vocabularies(task, options.mapping)
        words = {word: meaning for word, meaning in options.mapping.items() if word != "*"}
        self._terms = cache(lambda criterion: Terms(task, criterion, words))
        self._numbers = cache(lambda column: NumberColumn(table, column, options.decimal))

    def numbers(self, rows: Rows, column: str) -> list[float | None]:
        return self._table.read_each(rows, column, self._numbers(column))

    def criteria(self, rows: Rows) -> list[str]:
        """The one that each row names, or else the task's first."""
        if "criterion" not in self._columns:
            return [self._task.criteria[0].name] * len(rows)
        return self._table.read_each(rows, self._columns["criterion"], self._as_criterion)

    def cutoffs(self, judge: JudgeColumns, rows: Rows) -> list[Cutoff | None]:
        if judge.cutoff or "cutoff" not in judge.columns:
            return [judge.cutoff] * len(rows)
        return self._table.read_each(rows, judge.columns["cutoff"], as_cutoff)

    def verdicts(self, judge: JudgeColumns, criterion: str, rows: Rows) -> Parts:
        columns, words, read = judge.columns, self._words[criterion], self._table.read_each
        parts: Parts = {}
        if "score" in columns:
            parts["score"] = self.numbers(rows, columns["score"])
        if "passed" in columns:
            verdicts = self._pass_or_fail(judge, criterion, cells_in(rows, columns["passed"]))
        elif judge.cutoff:
            passed = [None if x is None else judge.cutoff.passes(x) for x in parts["score"]]
            verdicts = self._pass_or_fail(judge, criterion, passed)
        elif "reply" in columns:
            terms, replies = self._terms(criterion), read(rows, columns["reply"], as_name)
            verdicts = [read_verdict(each, terms)[0] for each in replies]
        else:
            verdicts = read(rows, columns.get("verdict"), words)
        if "reason" in columns:
            reasons = read(rows, columns["reason"], as_content)
            parts["reply"] = [transcript(reason) or None for reason in reasons]
        if "reversed" in columns:
            parts |= {"in_order": verdicts, "reversed": read(rows, columns["reversed"], words)}
        if "in_order" in columns:
            parts["in_order"] = read(rows, columns["in_order"], words)
        return {**parts, "verdict": verdicts, "reason": reasons_for(verdicts)}

    def _pass_or_fail(
        self, judge: JudgeColumns, criterion: str, passed: Iterable[object]
    ) -> list[Value | None]:
        sides = self._task.pass_and_fail(criterion)
        if sides is None:
            raise UserError(
                f"{judge.name!r} only tells pass from fail, so it needs two classes of which "
                f"--flag names one. Here a verdict is "
                f"{self._task.criterion(criterion).scale.described}: leave out any threshold, and "
                "use --map where the column has other values."
            )
        return [None if each is None else sides[0] if each else sides[1] for each in passed]

    def _as_criterion(self, cell: CellValue) -> str:
        for name in self._words:
            if spelling(name) == spelling(as_name(cell)):
                return name
        raise CellError(f"{shown(cell)} is none of the task's criteria: {listed(self._words)}.")
