"""Which columns hold which judge's verdicts: `--verdicts`, `--swapped` and `--reasons`."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.importing.options import ImportOptions, items, named
from study import Cutoff, Task, UserError
from study.files import CellError, CellValue, FileTable, as_name, column_key, listed, shown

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
