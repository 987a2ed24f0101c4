"""Read labels from a long or wide table, a returned sheet, or a Label Studio export."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from annotate.label_studio import annotations
from annotate.label_studio.annotations import Reading
from annotate.label_studio.screen import answers_by_item
from study import Study, UserError, files
from study.files import CellValue, FileRow, FileTable, as_name, column_key

log = logging.getLogger("labelaudit")

_EXTRAS = {
    "role": ["role"],
    "event": ["event"],
    "note": ["note", "notes", "comment", "comments"],
    "seconds": ["seconds", "lead_time"],
    "time": ["updated_at", "arrived_at", "timestamp"],
}
# Columns of a wide table that hold labels, but no one person's.
_DERIVED = re.compile(r"consensus|majority|final|gold|adjudicat|judge|verdict|rouge|agree")


@dataclass(frozen=True)
class LabelLayout:
    """What the user says about a file; the rest is recognised.

    `annotator` gave every label in it. `wide` are the columns that each hold one annotator's.
    """

    annotator: str | None = None
    wide: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class LabelRecord:
    """One annotator's word on one item, with the file's own names for both."""

    where: str
    item: str
    annotator: str
    reading: Reading
    content: Mapping[str, Any]
    shown: Mapping[str, CellValue]  # The texts that the annotator saw.
    time: datetime | None = None
    source: str = ""
    role: str = ""


def read_records(study: Study, path: Path, layout: LabelLayout) -> list[LabelRecord]:
    expected = ["annotations", "annotation_id", *layout.wide, *layout.columns.values()]
    table = files.read_table(path, expect=expected, encoding=layout.encoding, sheet=layout.sheet)
    vocabulary = files.Vocabulary(layout.words)
    if {"annotations", "data"} <= set(table.header):
        return list(_from_full_export(table, layout, vocabulary))
    columns = _columns(study, table, layout)
    if layout.wide or not (columns.keys() & {"label", "annotator"}):
        stated = [table.column(name) for name in layout.wide]
        wide = stated or _annotator_columns(study, table, columns, vocabulary)
        cells = ((row, columns | {"label": name}, name) for row in table.rows() for name in wide)
        return [record for cell in cells if (record := _record(table, *cell, vocabulary))]
    files.require_columns(table, columns, ["label"])
    if "annotator" not in columns and not layout.annotator:
        raise UserError(
            f"{table.name} does not say who gave its labels. Add --annotator NAME, or name the "
            "column with --column annotator=COLUMN."
        )
    records = []
    for row in table.rows():
        name = annotations.user_of(table.read(row, columns.get("annotator"), as_name))
        if record := _record(table, row, columns, name, vocabulary):
            records.append(record)
    return records


def _columns(study: Study, table: FileTable, layout: LabelLayout) -> dict[str, str]:
    chosen = dict(layout.columns)
    item = files.find_column(table, "item_id", ["item_id"])
    if item and "id" not in chosen:
        # In Label Studio's exports `id` is the task's number.
        known = {*study.answers.ids(), *answers_by_item(study)}
        if _is_export(table) or any(str(row.get(item)) in known for row in table.rows()):
            chosen["id"] = item
    stated = {role: table.column(chosen.pop(role)) for role in _EXTRAS if role in chosen}
    roles = ("id", "annotator", "label", "source")
    found = files.recognise_columns(table, roles, chosen, required=["id"], taken=layout.wide)
    keys = {column_key(column): column for column in table.header}
    for role, names in _EXTRAS.items():
        if column := next((keys[key] for key in map(column_key, names) if key in keys), None):
            found[role] = column
    return found | stated


def _annotator_columns(
    study: Study, table: FileTable, columns: Mapping[str, str], vocabulary: files.Vocabulary
) -> list[str]:
    """The columns of a wide table that hold labels, other than machines' verdicts."""
    usual = [name for names in files.USUAL_NAMES.values() for name in names]
    other = set(map(column_key, [*columns.values(), *usual, *study.verdicts.labelers()]))
    candidates = [column for column in table.header if column_key(column) not in other]
    holding: set[str] = set()
    errors: list[str] = []
    for row in table.rows():
        for column in candidates:
            try:
                if table.read(row, column, vocabulary):
                    holding.add(column)
            except UserError as error:
                errors = errors or [f" {error}"]
    chosen = [c for c in candidates if c in holding and not _DERIVED.search(column_key(c))]
    if not chosen:
        raise UserError(
            f"{table.name} has no column for the label, and none that holds one annotator's. Its "
            f"columns are {files.listed(table.header)}. Use --column label=COLUMN, or "
            f"--annotators COLUMN,COLUMN for a column per annotator.{''.join(errors)}"
        )
    if ignored := [column for column in candidates if column not in chosen]:
        log.warning(
            f"{table.name}: took {files.listed(chosen)} as annotators, and left out "
            f"{files.listed(ignored)}. --annotators says otherwise."
        )
    return chosen


def _record(
    table: FileTable,
    row: FileRow,
    columns: Mapping[str, str],
    name: str,
    vocabulary: files.Vocabulary,
) -> LabelRecord | None:
    """None for a row that was left blank."""

    def text(role: str) -> str:
        cell = row.get(columns.get(role))
        parts = cell if isinstance(cell, list) else [cell]
        return "\n".join(as_name(part) for part in parts if not isinstance(part, list | dict))

    note, seconds = text("note") or None, annotations.as_seconds(text("seconds"))
    try:
        if label := table.read(row, columns["label"], vocabulary):
            reading = Reading(label, False, note, seconds)
        elif text("event") in ("skip", "retraction"):  # As in an exported history.
            reading = Reading(None, text("event") == "skip", note, seconds)
        else:
            return None
    except UserError:
        if text("label").lower() in ("skip", "skipped"):
            reading = Reading(None, True, note, seconds)
        elif _is_export(table):  # Nobody typed this, so there is no cell to correct.
            reading = Reading(problem=annotations.UNKNOWN_CHOICE)
        else:
            raise
    return LabelRecord(
        table.where(row),
        table.read(row, columns["id"], as_name),
        name,
        reading,
        row.cells,
        # A spreadsheet turns short answers into numbers and dates, so only questions are compared.
        {"question": row.get("question")} if "question" in table.header else {},
        annotations.as_moment(text("time")),
        text("source").lower(),
        text("role").lower(),
    )


def _is_export(table: FileTable) -> bool:
    return "annotation_id" in table.header


def _from_full_export(
    table: FileTable, layout: LabelLayout, vocabulary: files.Vocabulary
) -> Iterator[LabelRecord]:
    item = f"data.{layout.columns.get('id', 'item_id').removeprefix('data.')}"
    if item not in table.nested:
        raise UserError(
            f"The tasks in {table.name} have no {item!r} to name their answer. Say which field "
            "does with --column id=FIELD."
        )
    for row in table.rows():
        given = row.get("annotations") or []
        if not (isinstance(given, list) and all(isinstance(each, dict) for each in given)):
            raise UserError(
                f"{table.where(row)}: 'annotations' is not a list of annotations. "
                "Export the project again as JSON."
            )
        for annotation in given:
            yield LabelRecord(
                table.where(row),
                table.read(row, item, as_name),
                annotations.user_of(annotation.get("completed_by")),
                annotations.read_annotation(annotation, vocabulary),
                {"task": row.get("data"), "annotation": annotation},
                {name: row.get(f"data.{name}") for name in ("question", "references", "answer")},
                annotations.as_moment(annotation.get("updated_at")),
            )
