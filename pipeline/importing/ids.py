"""The ids of a file's rows: those that it gives, or else ones made from its texts."""

import hashlib
import json
import shlex
from collections.abc import Iterable, Sequence
from itertools import repeat

from pipeline.importing.layout import ImportLayout
from study import Content, Question, UserError
from study.files import CellError, CellValue, Rows, as_name, shown


def question_id_for(text: str) -> str:
    """The id of a question that came without one. Every system's answer to it shares the id."""
    return "q" + _digest(" ".join(text.split()))


def _digest(*texts: str) -> str:
    return hashlib.sha256("\x1f".join(texts).encode()).hexdigest()[:12]


def required_name(cell: CellValue) -> str:
    if name := as_name(cell):
        return name
    raise CellError("the cell is empty. Fill it in, or remove the row.")


def answer_id_for(
    system: str, question: Question, text: str, fields: dict[str, Content], groups: dict[str, str]
) -> str:
    more = [json.dumps([fields, groups], sort_keys=True)] if fields or groups else []
    return _digest(system, question.dataset, question.text, *question.references, text, *more)


class RowIds:
    """Remembers the ids of one file so far."""

    def __init__(self, layout: ImportLayout) -> None:
        self._table, self._columns = layout.table, layout.columns
        self._prefix, self._has_labels = layout.options.id_prefix, bool(layout.labels)
        self._first_rows: dict[str, int] = {}
        self._repeats: dict[str, int] = {}

    def given(self, rows: Rows, scopes: Sequence[str] = ()) -> list[str]:
        """The rows' ids, each of which may stand once in the file, or once in each scope."""
        column = self._columns["id"]
        ids = self._table.read_each(rows, column, required_name)
        for row, given, scope in zip(rows, ids, scopes or repeat(""), strict=False):
            key = f"{scope}\x1f{given}" if scope else given
            if key in self._first_rows:
                fix = "Give each row an id of its own, or remove one."
                if self._has_labels and "annotator" not in self._columns:
                    fix += " If a column says whose label each is, pass --column annotator=COLUMN."
                if {"question", "answer"} <= self._columns.keys():
                    flag = shlex.quote(f"question_id={column}")
                    fix += f" If this column numbers the questions, pass --column {flag}."
                raise UserError(
                    f"{self._table.where(row, column)}: duplicate id {shown(given)}, also in "
                    f"{self._table.unit} {self._first_rows[key]}. {fix}"
                )
            self._first_rows[key] = row.number
        return [self._prefix + given for given in ids]

    def numbered(self, made_ids: Iterable[str], scopes: Sequence[str] = ()) -> list[str]:
        """Each id itself the first time, then with -2, -3 and so on."""
        ids, repeats, prefix = [], self._repeats, self._prefix
        for made, scope in zip(made_ids, scopes or repeat(""), strict=False):
            count = repeats[scope + made] = repeats.get(scope + made, 0) + 1
            ids.append(prefix + made if count == 1 else f"{prefix}{made}-{count}")
        return ids
