"""Argilla's exports, which hold all the responses to a record in its one row."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from annotate.files.layout import EXTRAS
from study import Task, UserError, log
from study.files import CellValue, FileRow, FileTable, column_key
from study.files.values import unfolded

_FLAT = (".responses", ".responses.users", ".responses.status")
_Submission = tuple[str, CellValue, CellValue, CellValue]
"""A question, the value given, the user and the status."""


def by_annotator(table: FileTable, task: Task, stated: bool) -> FileTable:
    """An export with a row for each record and user, and a column for each question.

    Any other table is returned as it is. `stated` is whether the user has named the labels' column.
    """
    flat = [x.removesuffix(_FLAT[1]) for x in table.header if x.endswith(_FLAT[1])]
    if not (flat or {"responses", "fields"} <= {*table.header} or "external_id" in table.header):
        return table
    names = (*table.header, *table.nested)
    kept = [x for x in names if x in (*task.fields, "unit") or column_key(x).endswith("id")]
    rows, questions = list[FileRow](), dict[str, None]()
    for row in table.rows():
        users = defaultdict[str, dict[str, CellValue]](dict)
        for question, value, user, status in _responses(table, row, flat):
            users[str(user)] |= {question: value, "annotator": user, "response_status": status}
            questions[question] = None
        cells = {"id": row.get("external_id")} | {x: row.get(f"fields.{x}") for x in task.fields}
        cells = {x: cell for x, cell in cells.items() if cell} | {x: row.get(x) for x in kept}
        rows += [FileRow(row.number, cells | said) for said in users.values()]
    if not rows:
        return table
    if not any(row.cells["response_status"] for row in rows):
        log.warning(
            f"{table.name} does not say which responses were discarded or are drafts, so all count."
            " Argilla's `records.to_datasets()` and `to_list(flatten=True)` keep that."
        )
    asked = [x for x in questions if column_key(x) not in EXTRAS["note"]]
    if len(asked) == len(task.criteria) == 1 and not stated:
        for row in rows:
            row.cells["label"] = row.cells.pop(asked[0], None)
    header = list(dict.fromkeys(column for row in rows for column in row.cells))
    return FileTable(table.name, header, lambda: iter(rows), table.unit)


def _responses(table: FileTable, row: FileRow, flat: list[str]) -> Iterator[_Submission]:
    """Those in flattened columns, under `responses`, or as in Argilla 1 in a question's column."""
    for question in flat:
        cells = (unfolded(row.get(question + suffix)) or [] for suffix in _FLAT)
        lists = [cell if isinstance(cell, list) else [cell] for cell in cells]
        if len({len(each) for each in lists if each}) > 1:
            raise UserError(
                f"{table.where(row, question + _FLAT[0])} is no list with one response for each "
                "user and status. Export the records again, as Parquet or JSON."
            )
        yield from ((question, x, y, z) for x, y, z in zip_longest(*lists))
    nested = unfolded(row.get("responses"))
    for question, cell in (nested if isinstance(nested, dict) else row.cells).items():
        for each in given if isinstance(given := unfolded(cell), list) else ():
            if isinstance(each, dict) and "user_id" in each:
                yield question, each.get("value"), each["user_id"], each.get("status")
