"""Turns the cells of a judge's columns into verdicts."""

from collections.abc import Mapping
from functools import cache

from judge.replies import read_verdict
from judge.terms import Terms
from pipeline.importing.judges import JudgeColumns, as_cutoff
from pipeline.importing.options import ImportOptions
from study import UserError, Verdict
from study.files import (
    CellError,
    CellValue,
    FileRow,
    FileTable,
    NumberColumn,
    as_name,
    listed,
    shown,
    vocabularies,
)
from study.files.contents import as_content
from study.records import Cutoff, transcript
from study.scales import Value, spelling
from study.task import Task

BLANK = "blank in the imported file"


class VerdictReader:
    def __init__(
        self, table: FileTable, task: Task, columns: Mapping[str, str], options: ImportOptions
    ) -> None:
        self._table, self._task, self._columns = table, task, columns
        self._words = vocabularies(task, options.mapping)
        words = {word: meaning for word, meaning in options.mapping.items() if word != "*"}
        self._terms = cache(lambda criterion: Terms(task, criterion, words))
        self._numbers = cache(lambda column: NumberColumn(table, column, options.decimal))

    def number(self, row: FileRow, column: str) -> float | None:
        return self._table.read(row, column, self._numbers(column))

    def criterion(self, row: FileRow) -> str:
        """The one that the row names, or else the task's first."""
        if "criterion" not in self._columns:
            return self._task.criteria[0].name
        return self._table.read(row, self._columns["criterion"], self._as_criterion)

    def cutoff(self, judge: JudgeColumns, row: FileRow) -> Cutoff | None:
        if judge.cutoff or "cutoff" not in judge.columns:
            return judge.cutoff
        return self._table.read(row, judge.columns["cutoff"], as_cutoff)

    def verdict(self, judge: JudgeColumns, criterion: str, row: FileRow, answer_id: str) -> Verdict:
        columns, words = judge.columns, self._words[criterion]

        def value(role: str) -> Value | None:
            return self._table.read(row, columns[role], words) if role in columns else None

        score = self.number(row, columns["score"]) if "score" in columns else None
        if "passed" in columns:
            verdict = self._pass_or_fail(judge, criterion, row.get(columns["passed"]))
        elif judge.cutoff:
            passed = None if score is None else judge.cutoff.passes(score)
            verdict = self._pass_or_fail(judge, criterion, passed)
        elif "reply" in columns:
            verdict = self._replied(self._table.read(row, columns["reply"], as_name), criterion)
        else:
            verdict = value("verdict")
        reply = None
        if "reason" in columns:
            reply = transcript(self._table.read(row, columns["reason"], as_content)) or None
        in_order = verdict if "reversed" in columns else None
        return Verdict(
            answer_id,
            verdict,
            score,
            BLANK if verdict is None else None,
            reply=reply,
            criterion=criterion,
            in_order=value("in_order") if "in_order" in columns else in_order,
            reversed=value("reversed"),
        )

    def _pass_or_fail(self, judge: JudgeColumns, criterion: str, passed: object) -> Value | None:
        sides = self._task.pass_and_fail(criterion)
        if sides is None:
            raise UserError(
                f"{judge.name!r} only tells pass from fail, so it needs two classes of which "
                f"--flag names one. Here a verdict is "
                f"{self._task.criterion(criterion).scale.described}: leave out any threshold, and "
                "use --map where the column has other values."
            )
        return None if passed is None else sides[0] if passed else sides[1]

    def _replied(self, reply: str, criterion: str) -> Value | None:
        reading = read_verdict(reply, self._terms(criterion))
        return None if reading is None else reading.verdict

    def _as_criterion(self, cell: CellValue) -> str:
        for name in self._words:
            if spelling(name) == spelling(as_name(cell)):
                return name
        raise CellError(f"{shown(cell)} is none of the task's criteria: {listed(self._words)}.")
