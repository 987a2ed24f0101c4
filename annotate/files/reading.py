"""Read labels from a long or wide table, a returned sheet, or a Label Studio export."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from annotate.files import argilla
from annotate.files.layout import (
    LabelColumn,
    LabelLayout,
    by_criterion,
    first_named,
    is_export,
    recognise,
)
from annotate.label_studio import annotations
from annotate.label_studio.current import OUTDATED, REJECTED, UNKNOWN_CHOICE, UNKNOWN_CRITERION
from annotate.label_studio.screen import Control, controls
from study import Label, Study, Task, UserError, Value, files
from study.files import CellValue, FileRow, FileTable, Vocabulary, as_name, column_key
from study.files.numbers import TimeColumn
from study.files.vocabulary import SKIPS, only_choice, vocabularies
from study.item_ids import task_version_in

_VOID = ("rejected", "discarded", "draft")
_QUESTION = ("question", "question_text", "query", "user_input")
_PROMPT = ("prompt", "input", "instruction", "problem", "text")


@dataclass(frozen=True)
class LabelRecord:
    """One label, skip or note in a file, with its row's place, ids and texts."""

    where: str
    label: Label
    """Under the row's id and annotator, and for a pair's sides as the row shows them."""
    problem: str | None
    """Why it cannot count."""
    content: Mapping[str, Any]
    shown: Mapping[str, CellValue]
    """The texts that stand beside the label, by field."""
    exact: bool = False
    """Whether no spreadsheet can have changed those texts."""
    source: str = ""
    role: str = ""
    account: bool = False
    """Whether its annotator is an account of some Label Studio."""
    prompt: CellValue = None
    """What may be the question, or may as well be a template around it."""
    name_in_file: str = ""
    """What the file calls the annotator, whom the study may know under another name."""
    read_as: int = 0
    """The version of the task by whose criteria and scales it was read."""
    unit: str = ""
    """The text that stands beside the label as its unit's."""
    place: int | None = None
    """That of its unit in the answer, which is how Label Studio names a unit."""

    @property
    def item(self) -> str:
        return self.label.answer_id

    @property
    def has_texts(self) -> bool:
        return bool(self.shown or self.prompt or self.unit)

    def saying(self, **fields: Any) -> "LabelRecord":
        """The record with these fields of its label changed."""
        return replace(self, label=replace(self.label, **fields))


def read_records(
    study: Study, path: Path, layout: LabelLayout, *, relabelled: bool = False
) -> list[LabelRecord]:
    """A file's records, read by the task that its item ids name, unless `relabelled`."""
    expected = ["annotations", "annotation_id", *layout.wide, *layout.columns.values()]
    table = files.read_table(path, expect=expected, encoding=layout.encoding, sheet=layout.sheet)
    versions = study.versions()
    number = len(versions.tasks) - 1
    if number and not relabelled:
        named = _task_versions(table, layout) & {*range(number + 1)}
        number = max(map(versions.newest_task, named), default=number)
    task = versions.tasks[number].task
    task.criterion(layout.criterion)
    words = vocabularies(task, layout.words)
    if {"annotations", "data"} <= set(table.header):
        records = _from_full_export(task, table, layout, words)
    else:
        table = argilla.by_annotator(table, task, "label" in layout.columns)
        columns, labels = recognise(study, task, table, layout, words)
        reader = _LabelRows(task, table, columns, words, layout)
        records = (record for row in table.rows() for record in reader.records(row, labels))
    return [replace(each, read_as=number) for each in records]


def _task_versions(table: FileTable, layout: LabelLayout) -> set[int]:
    """The versions of the task that the file's item ids name."""
    keys = set(map(column_key, ("id", "item_id", "data.item_id", layout.columns.get("id", "id"))))
    columns = [x for x in (*table.header, *table.nested) if column_key(x) in keys]
    found = {task_version_in(_text(row.get(x))) for row in table.rows() for x in columns}
    return {each for each in found if each is not None}


class _Entry(NamedTuple):
    label: Value | None = None
    skipped: bool = False
    problem: str | None = None


class _LabelRows:
    def __init__(
        self,
        task: Task,
        table: FileTable,
        columns: Mapping[str, str],
        words: Mapping[str, Vocabulary],
        layout: LabelLayout,
    ) -> None:
        self._table, self._columns, self._words = table, columns, words
        self._of_units = {each.name for each in task.criteria if each.level == "unit"}
        self._fields = {}
        for name in task.fields:
            like = first_named(table, _QUESTION if name == "question" else [name], columns.values())
            if column := name if name in table.header else like:
                self._fields[name] = column
        self._prompt = first_named(table, _PROMPT, columns.values())
        self._criteria = {column_key(name): name for name in words}
        self._mapped = {word.lower() for word in layout.words}
        self._time = TimeColumn(table, columns.get("time"), layout.day_first)

    def records(self, row: FileRow, labels: list[LabelColumn]) -> Iterator[LabelRecord]:
        said = {column: each for column in labels if (each := self._said(row, column))}
        note, first = self._text(row, "note"), labels[0]
        # In a wide table, a note on a row with no label is no one's.
        if note and not (said or first.annotator) and self._criterion(row, first) in self._words:
            said = {first: _Entry()}
        unit_id, shown = self._name(row, "unit_id"), self._fields.items()
        # An answer's texts need not be repeated in the row of each of its units.
        texts = {name: row.get(column) for name, column in shown if row.get(column) or not unit_id}
        for column, (value, skipped, problem) in said.items():
            criterion = self._criterion(row, column)
            label = Label(
                self._name(row, "id"),
                column.annotator or annotations.user_of(self._name(row, "annotator")),
                *(value, skipped, note or None, annotations.as_seconds(self._text(row, "seconds"))),
                criterion=criterion,
                sides_swapped=self._text(row, "sides_swapped").lower() == "true",
                unit_id=unit_id if criterion in self._of_units else "",
                given_at=self._table.read(row, self._columns.get("time"), self._time),
            )
            yield LabelRecord(
                self._table.where(row),
                label,
                problem,
                row.cells,
                texts,
                source=self._text(row, "source").lower(),
                role=self._text(row, "role").lower(),
                account=is_export(self._table),
                prompt=row.get(self._prompt),
                unit=self._text(row, "unit") if label.unit_id else "",
                place=column.place,
            )

    def _said(self, row: FileRow, column: LabelColumn) -> _Entry | None:
        """What one cell of labels says, or None if it was left blank."""
        criterion, cell = self._criterion(row, column), _text(row.get(column.name)).lower()
        if self._text(row, "outdated").lower() == "true":  # As in an exported history.
            return _Entry(problem=OUTDATED) if cell else None
        if criterion not in self._words:
            return _Entry(problem=UNKNOWN_CRITERION) if cell else None
        vocabulary = self._words[criterion]
        if cell in SKIPS and not (cell in self._mapped or vocabulary.takes(cell)):
            return _Entry(skipped=True)
        try:
            label = self._table.read(row, column.name, lambda cell: vocabulary(_choice(cell)))
        except UserError:
            if is_export(self._table):  # Nobody typed this, so there is no cell to correct.
                return _Entry(problem=UNKNOWN_CHOICE)
            raise
        if label is not None:
            return _Entry(label, problem=REJECTED if self._is_rejected(row) else None)
        event = self._text(row, "event")  # As in an exported history.
        return _Entry(skipped=event == "skip") if event in ("skip", "retraction") else None

    def _is_rejected(self, row: FileRow) -> bool:
        marked = "AssignmentId" in row.cells and self._text(row, "rejection")
        return bool(marked) or self._text(row, "status").lower() in _VOID

    def _criterion(self, row: FileRow, column: LabelColumn) -> str:
        name = column.criterion or self._name(row, "criterion")
        return name if name in self._words else self._criteria.get(column_key(name), name)

    def _name(self, row: FileRow, role: str) -> str:
        return self._table.read(row, self._columns.get(role), as_name)

    def _text(self, row: FileRow, role: str) -> str:
        return _text(row.get(self._columns.get(role)))


def _choice(cell: CellValue) -> CellValue:
    chosen = only_choice(cell)
    if isinstance(chosen, dict):  # As in Label Studio's JSON-MIN and CSV.
        return next((chosen[key] for key in annotations.CHOSEN_KEYS if key in chosen), chosen)
    return chosen


def _text(cell: CellValue) -> str:
    parts = cell if isinstance(cell, list) else [cell]
    return "\n".join(as_name(part) for part in parts if not isinstance(part, list | dict))


def _from_full_export(
    task: Task, table: FileTable, layout: LabelLayout, words: Mapping[str, Vocabulary]
) -> Iterator[LabelRecord]:
    item = f"data.{layout.columns.get('id', 'item_id').removeprefix('data.')}"
    if item not in table.nested:
        raise UserError(
            f"The tasks in {table.name} have no {item!r} to name their answer. Say which field "
            "does with --column id=FIELD."
        )
    every = [(row, each) for row in table.rows() for each in _annotations(table, row)]
    used = list(dict.fromkeys(name for _, each in every for name in annotations.chosen(each)))
    if task.units and "data._form" not in table.nested:
        raise UserError(
            f"{table.name} is not from a project of this study, and does not say which unit a "
            "label is on. Give the labels as a table with a column `unit_id`."
        )
    named = {} if task.units else _controls(task, table, layout, used)
    asked = [Control(control, criterion) for criterion, control in named.items()]
    for row, annotation in every:
        whose = table.read(row, item, as_name), annotations.user_of(annotation.get("completed_by"))
        if task.units:
            asked = annotations.answered_controls(task, row.get("data._form"), annotation)
        for control, criterion, place in asked:
            blank = Label(*whose, None, criterion=criterion)
            yield LabelRecord(
                table.where(row),
                *annotations.read_annotation(annotation, control, blank, words[criterion]),
                {"task": row.get("data"), "annotation": annotation},
                {x: row.get(f"data.{x}") for x in task.fields if f"data.{x}" in table.nested},
                exact=True,
                account=True,
                place=place,
            )


def _annotations(table: FileTable, row: FileRow) -> list[dict[str, Any]]:
    given = row.get("annotations") or []
    if not (isinstance(given, list) and all(isinstance(each, dict) for each in given)):
        raise UserError(
            f"{table.where(row)}: 'annotations' is not a list of annotations. "
            "Export the project again as JSON."
        )
    return given


def _controls(task: Task, table: FileTable, layout: LabelLayout, used: list[str]) -> dict[str, str]:
    """Each criterion's control in an export. One of another name serves only if it is alone."""
    ours = {each.name: control for control, each in controls(task).items()}
    if not used:
        return ours
    stated = layout.columns.get("label")
    named = {x: name for x, name in ours.items() if name in used} | by_criterion(task, used)
    wanted = {x: name for x, name in named.items() if layout.criterion in (None, x)}
    if wanted and not stated:
        return wanted
    control = stated or (used[0] if len(used) == 1 and not named else None)
    if control in used and (layout.criterion or len(ours) == 1):
        return {task.criterion(layout.criterion).name: control}
    raise UserError(
        f"{table.name} has the controls {files.reprs(used)}. Say which holds the labels with "
        f"--column label=CONTROL{', and on what with --criterion NAME' if len(ours) > 1 else ''}."
    )
