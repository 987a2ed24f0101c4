"""The columns that `--verdicts`, `--swapped`, `--reasons` and `--labels` name."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pipeline.importing.layout import ImportLayout, JudgeColumns
from pipeline.importing.options import ImportOptions, items, named
from study import Cutoff, UserError
from study.files import column_key, reprs

_CUTOFF = re.compile(r"\s*(>=|<=|>|<)\s*([+-]?(?:\d{1,99}\.?\d*|\.\d+)(?:[eE][+-]?\d\d?)?)\s*$")


def split_cutoff(item: str) -> tuple[str, Cutoff | None]:
    match: Any = _CUTOFF.search(item)
    return (item[: match.start()], Cutoff(match[1], float(match[2]))) if match else (item, None)


def asked_judges(
    layout: ImportLayout, options: ImportOptions, *, by_row: bool = False
) -> list[JudgeColumns]:
    """In a long table, what stands here for a column is a labeler's name in the file.

    `by_row` says that each row names its criterion.
    """
    cutoffs: dict[str, Cutoff | None] = {}
    plain = []
    for item in items(options.verdicts):
        # A column may itself be called "score>0.5".
        literal = {item, item.partition("=")[2]} & {*layout.table.header}
        rest, cutoff = (item, None) if literal else split_cutoff(item)
        [name] = named(rest)
        if cutoffs.setdefault(name, cutoff) != cutoff:
            raise UserError(f"--verdicts names {name!r} twice. Write NAME=COLUMN for one of them.")
        plain.append(rest)
    sources = named(plain)
    further = {"reversed": named(options.swapped), "reason": named(options.reasons)}
    if further["reversed"] and not layout.task.paired:
        raise UserError("--swapped is for pairs of answers. Import them with --task pairwise.")
    for flag, given in zip(("--swapped", "--reasons"), further.values(), strict=True):
        if strays := [name for name in given if name not in sources]:
            raise UserError(
                f"{flag} names {strays[0]!r}, which is not among --verdicts. Write "
                f"{flag} NAME=COLUMN, with the NAME that --verdicts gives the judge."
            )
    judges = []
    for key, source in sources.items():
        name, criterion = _name_and_criterion(key, source, layout.task.names, by_row)
        columns = {"score" if cutoffs[key] else "verdict": source}
        columns |= {role: given[key] for role, given in further.items() if key in given}
        judges.append(JudgeColumns(name, criterion, columns, cutoffs[key]))
    return judges


def _name_and_criterion(
    key: str, source: str, criteria: list[str], by_row: bool
) -> tuple[str, str | None]:
    name, _, last = key.rpartition(".")
    if name and last in criteria and (len(criteria) > 1 or key != source):
        return name, last
    if by_row:
        return key, None
    if len(criteria) == 1:
        return key, criteria[0]
    if namesakes := [each for each in criteria if column_key(each) == column_key(source)]:
        return key, namesakes[0]
    raise UserError(
        f"The task has the criteria {reprs(criteria)}. Say which one {source!r} is about, as in "
        f"--verdicts {shlex.quote(f'NAME.{criteria[0]}={source}')}."
    )


def asked_labels(layout: ImportLayout, labels: Sequence[str], by_row: bool) -> list[JudgeColumns]:
    """Each annotator's column, written as `--verdicts` writes a judge's."""
    try:
        asked = asked_judges(layout, ImportOptions(verdicts=labels), by_row=by_row)
    except UserError as error:
        raise UserError(str(error).replace("--verdicts", "--labels")) from None
    if any(each.cutoff for each in asked):
        raise UserError("--labels takes no threshold. Say what each value means with --map.")
    found = [replace(x, columns={"verdict": layout.table.column(x.source)}) for x in asked]
    if len({each.source for each in found}) < len(found):
        raise UserError("--labels names one column twice, which would count its labels twice.")
    return found
