"""Turns the cells of a judge's columns into verdicts."""

from collections.abc import Iterable, Mapping
from functools import cache

from judge.replies import read_verdict
from judge.terms import Terms
from pipeline.importing.judges import JudgeColumns, as_cutoff
from pipeline.importing.options import ImportOptions
from study import Cutoff, Task, UserError, Value, spelling, transcript
from study.database import Parts
from study.files import (
    CellError,
    CellValue,
    FileTable,
    NumberColumn,
    as_name,
    listed,
    shown,
    vocabularies,
)
from study.files.contents import as_content
from study.files.table import Rows, cells_in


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
            verdicts = [self._replied(x, criterion) for x in read(rows, columns["reply"], as_name)]
        else:
            verdicts = read(rows, columns.get("verdict"), words)
        if "reason" in columns:
            replies = read(rows, columns["reason"], as_content)
            parts["reply"] = [transcript(reply) or None for reply in replies]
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

    def _replied(self, reply: str, criterion: str) -> Value | None:
        reading = read_verdict(reply, self._terms(criterion))
        return None if reading is None else reading.verdict

    def _as_criterion(self, cell: CellValue) -> str:
        for name in self._words:
            if spelling(name) == spelling(as_name(cell)):
                return name
        raise CellError(f"{shown(cell)} is none of the task's criteria: {listed(self._words)}.")
