"""Refuses a table with a row for each vote, where nothing says that the rows share an answer."""

import shlex

import pandas as pd

from pipeline.importing.layout import ImportLayout
from pipeline.importing.roles import answer_roles
from study import UserError
from study.files import cells_in

_ROWS_LOOKED_AT = 20_000
_FEWEST_REPEATS, _LEAST_SHARE = 5, 0.1
_LABELS_EACH = 3
"""A column with fewer rows for each of its values names no people."""


def refuse_unnamed_votes(layout: ImportLayout) -> None:
    """Many rows repeat an answer, some with another label, and one column tells them apart."""
    table, columns = layout.table, layout.columns
    if "id" in columns:
        suspects = [columns["annotator"]] if "annotator" in columns else []
    else:
        suspects = [] if "annotator" in columns else sorted({*table.header} - layout.used())
    if not (suspects and columns.keys() >= {*answer_roles(layout.task)}):
        return
    rows = list(table.head(_ROWS_LOOKED_AT))

    def numbered(*names: str) -> pd.Series:
        each = zip(*(map(str, cells_in(rows, name)) for name in names), strict=True)
        return pd.Series(pd.Series(each, dtype=object).factorize()[0])

    about = [column for role, column in columns.items() if role not in ("id", "annotator")]
    answers = numbered(*about, *layout.show.values(), *layout.groups.values())
    counted = numbered(columns["id"]).groupby(answers) if "id" in columns else None
    repeats = (counted.nunique() - 1).sum() if counted else answers.duplicated().sum()
    labels = numbered(*(each.source for each in layout.labels)).groupby(answers).nunique()
    if repeats < max(_FEWEST_REPEATS, _LEAST_SHARE * len(rows)) or labels.max() == 1:
        return
    for column in suspects:
        people = numbered(column)
        apart = people.groupby(answers).nunique().sum() == len(rows)
        if apart and people.nunique() * _LABELS_EACH <= len(rows):
            fix = f"add --column {shlex.quote(f'annotator={column}')}"
            if counted:
                fix = f"give those of one answer the same {columns['id']!r}, or remove that column"
            group = shlex.quote(f"person={column}" if counted else column)
            raise UserError(
                f"{repeats:,} rows of {table.name} repeat an earlier row's answer, each with "
                f"another {column!r}. If they are several people's labels, {fix}. If they are "
                f"separate answers, add --groups {group}."
            )
