"""Reads a file of questions and their references, for a model to answer."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace

from backends.workers import batches
from pipeline.importing.layout import ImportLayout
from pipeline.importing.options import ImportOptions
from pipeline.importing.roles import text_columns
from pipeline.importing.row_reader import BATCH_ROWS, RowReader
from study import Question, UserError
from study.files import read_table, require_columns

_ROLES = ("id", "question", "references", "dataset", "question_id")


def read_questions(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    dataset: str | None = None,
    reference_separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> list[Question]:
    """Questions in file order, with unique ids. A lone `answer` column holds the references."""
    chosen = columns or {}
    table = read_table(path, expect=chosen.values(), encoding=encoding, sheet=sheet)
    found = text_columns(table, _ROLES, chosen)
    require_columns(table, found, ("question", "references"))
    if "question_id" in found:
        found["id"] = found.pop("question_id")
    options = ImportOptions(dataset=dataset, reference_separator=reference_separator)
    reader = RowReader(table, ImportLayout("answers", found), options)
    questions = []
    for rows in batches(table.rows(), BATCH_ROWS):
        asked = reader.questions(rows)
        ids = reader.ids.given(rows) if "id" in found else reader.ids.numbered(x.id for x in asked)
        questions += [replace(each, id=id_) for each, id_ in zip(asked, ids, strict=True)]
    if not questions:
        raise UserError(f"{table.name} has a header but no questions. Add at least one row.")
    reader.warn()
    taken = ", ".join(f"{column!r} for {role}" for role, column in found.items())
    logging.getLogger("labelaudit").info("%s: took %s.", table.name, taken)
    return questions
