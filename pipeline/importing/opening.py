"""Opens whatever holds the answers as a table, and finds its task and its layout."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd

from pipeline.importing.layout import ImportLayout, find_layout
from pipeline.importing.options import ImportOptions, named
from pipeline.importing.tasks import task_for
from pipeline.importing.tools import RECORD_KEYS, tool_judges
from pipeline.importing.tools.logs import Log
from pipeline.importing.units import UNIT_ROLES, unit_columns, with_unit_keys
from study import Study, UserError
from study.files import FileTable, frame_table, read_table, record_table
from study.files.values import as_cell

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Iterable[Mapping[str, Any]]


def open_table(source: Data, options: ImportOptions, labels: Sequence[str]) -> FileTable:
    if isinstance(source, pd.DataFrame):
        return frame_table(source)
    if not isinstance(source, str | os.PathLike):
        records = list(map(as_cell, source))
        return record_table("the list", lambda: enumerate(records, 1))
    expect = [*options.columns.values(), *options.asked_columns(), *named(labels).values()]
    expect += RECORD_KEYS
    return read_table(source, expect=expect, encoding=options.encoding, sheet=options.sheet)


def lay_out(
    study: Study, table: FileTable, found: Log, labels: Sequence[str], options: ImportOptions
) -> ImportLayout:
    """What the table's columns hold. Its units change the layout's table and options."""
    of_units = unit_columns(table, options)
    task = task_for(study, options, gives_units=bool(of_units.keys() - {"unit_id"}))
    if task.units:
        others = {x: column for x, column in options.columns.items() if x not in UNIT_ROLES}
        table, options = with_unit_keys(table, of_units), replace(options, columns=others)
    judges = tool_judges(found, table, task, options) if found.metrics else None
    bare = ImportLayout(table, options, task)
    layout = find_layout(bare, study if study.answers.count() else None, judges, labels)
    layout = replace(layout, columns=layout.columns | (of_units if task.units else {}))
    for column in {x.source for x in layout.labels} & replace(layout, labels=[]).used():
        raise UserError(
            f"{column!r} holds people's labels, so it cannot also be verdicts, scores, groups or "
            "ids. Name other columns for those, and the judges' with --verdicts."
        )
    return layout
