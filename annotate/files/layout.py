"""Find out which column of a label file holds what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from annotate.files.label_columns import LabelColumns
from annotate.label_studio.screen import controls
from study import Study, Task, UserError, files
from study.files import FileTable, Vocabulary, column_key
from study.item_ids import ItemIds

_EXTRAS = {
    "criterion": ["criterion"],
    "role": ["role"],
    "event": ["event"],
    **{name: [name] for name in ("answer_version", "task_version", "outdated")},
    "note": ["note", "notes", "comment", "comments"],
    "seconds": ["seconds", "lead_time"],
    "time": ["updated_at", "arrived_at", "timestamp"],
}


@dataclass(frozen=True)
class LabelLayout:
    """What the user says about a file; the rest is recognised.

    `annotator` gave every label in it, and every label is on `criterion`. `wide` are the columns
    that each hold one annotator's. `day_first` says how to read a date such as 3/4/2026.
    """

    annotator: str | None = None
    wide: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    encoding: str | None = None
    criterion: str | None = None
    day_first: bool | None = None


@dataclass(frozen=True)
class LabelColumn:
    """A column of labels. An `annotator` or `criterion` of None is given by each row."""

    name: str
    annotator: str | None = None
    criterion: str | None = None


def recognise(
    study: Study,
    task: Task,
    table: FileTable,
    layout: LabelLayout,
    vocabularies: Mapping[str, Vocabulary],
) -> tuple[dict[str, str], list[LabelColumn]]:
    """The column for each role, and the columns of labels."""
    named = {} if layout.wide or "label" in layout.columns else by_criterion(task, table.header)
    if len(task.criteria) == 1 and "label" in map(column_key, table.header):
        named = {}
    columns = _columns(study, table, layout, [*layout.wide, *named.values()])
    if layout.criterion:
        columns.pop("criterion", None)
    has_annotator = bool("annotator" in columns or layout.annotator)
    if "label" in columns and not layout.wide:
        found = [LabelColumn(columns["label"], None, _criterion(task, table, columns, layout))]
    elif named and (has_annotator or len(task.criteria) > 1):
        wanted = [each for each in named if layout.criterion in (None, each)] or list(named)
        found = [LabelColumn(named[each], None, each) for each in wanted]
    else:
        if "annotator" in columns and not layout.wide:
            files.require_columns(table, columns, ["label"])
        stated = [table.column(name) for name in layout.wide]
        criterion = _criterion(task, table, columns, layout)
        wide = stated or LabelColumns(study, table, columns, vocabularies, criterion).of_people()
        return columns, [LabelColumn(name, name, criterion) for name in wide]
    if not has_annotator:
        raise UserError(
            f"{table.name} does not say who gave its labels. Add --annotator NAME, or name the "
            "column with --column annotator=COLUMN."
        )
    if not (is_export(table) or "label" in layout.columns or (layout.criterion and named)):
        further = LabelColumns(study, table, columns, vocabularies, found[0].criterion)
        further.warn_of_unread([each.name for each in found])
    return columns, found


def by_criterion(task: Task, names: Sequence[str]) -> dict[str, str]:
    """Which of these columns or controls is named after each criterion."""
    ours = {each.name: control for control, each in controls(task).items()}
    if len(ours) == 1:
        ours = {name: name for name in ours if name not in task.fields}
    loose = {column_key(name): name for name in names if name not in ours.values()}
    found = {key: x if x in names else loose.get(column_key(x)) for key, x in ours.items()}
    return {criterion: name for criterion, name in found.items() if name}


def is_export(table: FileTable) -> bool:
    return "annotation_id" in table.header


def _criterion(
    task: Task, table: FileTable, columns: Mapping[str, str], layout: LabelLayout
) -> str | None:
    """The criterion of every label, or None if a column gives each row's."""
    if "criterion" in columns:
        return None
    if len(task.criteria) > 1 and not layout.criterion:
        raise UserError(
            f"{table.name} does not say which criterion its labels are on. Give it a column "
            f"`criterion`, or a column for each of {files.listed(x.name for x in task.criteria)}, "
            "or add --criterion NAME."
        )
    return task.criterion(layout.criterion).name


def _columns(
    study: Study, table: FileTable, layout: LabelLayout, taken: Sequence[str]
) -> dict[str, str]:
    chosen = dict(layout.columns)
    item = files.find_column(table, "item_id", ["item_id"])
    if item and "id" not in chosen:
        # In Label Studio's exports `id` is the task's number.
        known, opaque = set(study.answers.ids()), ItemIds(study)
        named = (opaque.answer_id(str(row.get(item))) for row in table.rows())
        if is_export(table) or not known.isdisjoint(named):
            chosen["id"] = item
    stated = {role: table.column(chosen.pop(role)) for role in _EXTRAS if role in chosen}
    taken = [*taken, *study.task.show]
    roles = ("id", "annotator", "label", "source")
    found = files.recognise_columns(table, roles, chosen, required=["id"], taken=taken)
    keys = {column_key(column): column for column in table.header if column not in taken}
    for role, names in _EXTRAS.items():
        if column := next((keys[key] for key in map(column_key, names) if key in keys), None):
            found[role] = column
    return found | stated
