"""What a table holds, and which of its columns holds what."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pipeline.importing.options import ImportOptions
from study import QA, Cutoff, Task
from study.files import FileTable

Holds = Literal["answers", "columns by id", "verdicts", "scores"]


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


@dataclass(frozen=True)
class ImportLayout:
    """A table, the options and the task that it is read by, and what its columns hold.

    `columns` is by role. The others are by the name of the labeler, detector, field or group.
    """

    table: FileTable
    options: ImportOptions
    task: Task = QA
    holds: Holds = "answers"
    columns: dict[str, str] = field(default_factory=dict)
    judges: list[JudgeColumns] = field(default_factory=list)
    scores: dict[str, str] = field(default_factory=dict)
    confidences: dict[str, str] = field(default_factory=dict)
    show: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    withheld: list[str] = field(default_factory=list)
    """The columns that are named like references, but hold labels."""
    labels: list[JudgeColumns] = field(default_factory=list)
    """The columns of people's labels, which serve nothing else."""

    def used(self) -> set[str]:
        parts = (self.columns, self.scores, self.confidences, self.show, self.groups)
        judged = (judge.columns for judge in (*self.judges, *self.labels))
        return {column for part in (*parts, *judged) for column in part.values()}
