"""Find out which column of a label file holds what."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from annotate.files.copies import Ballots, repeated, verdicts_on
from annotate.label_studio.screen import UNIT_COLUMNS, controls, named_controls
from study import Study, Task, UserError, Value, files, log
from study.files import FileTable, Vocabulary, as_name, column_key
from study.files.table import name_words
from study.item_ids import ItemIds

EXTRAS = {
    "criterion": ["criterion"],
    "role": ["role"],
    "event": ["event"],
    **{name: [name] for name in ("answer_version", "task_version", "outdated", "sides_swapped")},
    "note": ["note", "notes", "comment", "comments"],
    "seconds": ["seconds", "lead_time", "WorkTimeInSeconds"],
    "status": ["response_status", "assignment_status"],
    "rejection": ["Reject"],  # Where a requester gives the reason, in a batch from MTurk.
    "time": ["updated_at", "arrived_at", "timestamp"],
}
# Words for a column that holds labels, but no one person's.
_DERIVED = re.compile(
    r"consensus|majority|adjudicat|verdict|judge[sd]?\b|agreement"
    r"|\b(final|gold(en)?|(dis)?agree[sd]?|rougel?)(label|vote|standard)?s?\b"
)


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
    place: int | None = None
    """In an export of Label Studio, that of the column's unit in its answer."""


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
    if task.units and is_export(table) and (ours := named_controls(task, table.header)):
        found = [LabelColumn(name, None, criterion, place) for name, criterion, place in ours]
    elif "label" in columns and not layout.wide:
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
            f"`criterion`, or a column for each of {files.reprs(x.name for x in task.criteria)}, "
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
    further = EXTRAS | {role: [role] for role in UNIT_COLUMNS if study.task.units}
    stated = {role: table.column(chosen.pop(role)) for role in further if role in chosen}
    taken = [*taken, *study.task.show]
    roles = ("id", "annotator", "label", "source")
    found = files.recognise_columns(table, roles, chosen, required=["id"], taken=taken)
    extras = {role: first_named(table, names, taken) for role, names in further.items()}
    return found | {role: column for role, column in extras.items() if column} | stated


def first_named(table: FileTable, names: Sequence[str], taken: Collection[str]) -> str | None:
    """The column with the first of these names that the table has, unless it is `taken`."""
    keys = {column_key(column): column for column in table.header if column not in taken}
    return next(filter(None, map(keys.get, map(column_key, names))), None)


class LabelColumns:
    """Reads as labels each column of a file that is not among the recognised `columns`."""

    def __init__(
        self,
        study: Study,
        table: FileTable,
        columns: Mapping[str, str],
        vocabularies: Mapping[str, Vocabulary],
        criterion: str | None,
    ) -> None:
        self._study, self._table = study, table
        usual = [x for role, names in files.USUAL_NAMES.items() if role != "label" for x in names]
        usual += [*study.task.fields, *study.task.groups, *study.verdicts.labelers()]
        other = set(map(column_key, [*columns.values(), *usual]))
        self._candidates = [column for column in table.header if column_key(column) not in other]
        self._held = defaultdict[str, dict[tuple[str, str, str], Value]](dict)
        self._errors: dict[str, str] = {}
        opaque = ItemIds(study, None if self._candidates else ())
        for row in table.rows() if self._candidates else ():
            item = table.read(row, columns["id"], as_name)
            on = criterion or table.read(row, columns.get("criterion"), as_name)
            unit_id = table.read(row, columns.get("unit_id"), as_name)
            for name in [on] if on in vocabularies else vocabularies:
                for column in self._candidates:
                    try:
                        if (label := table.read(row, column, vocabularies[name])) is not None:
                            self._held[column][opaque.answer_id(item), name, unit_id] = label
                    except UserError as error:
                        self._errors.setdefault(column, f" {error}")

    def of_people(self) -> list[str]:
        """A wide table's columns that each hold one annotator's labels."""
        table, candidates = self._table, self._candidates
        chosen = [x for x in candidates if x in self._held and not _DERIVED.search(name_words(x))]
        if not chosen:
            raise UserError(
                f"{table.name} has no column for the label, and none that holds one annotator's. "
                f"Its columns are {files.reprs(table.header)}. Use --column label=COLUMN, or "
                "--annotators COLUMN,COLUMN for a column per annotator."
                + next(iter(self._errors.values()), "")
            )
        verdicts = verdicts_on(self._study, {key[0] for x in chosen for key in self._held[x]})
        if machines := {x: of for x in chosen if (of := self._labeler_in(x, verdicts))}:
            people = ",".join(x for x in chosen if x not in machines) or "COLUMN,COLUMN"
            column, labeler = next(iter(machines.items()))
            raise UserError(
                f"In {table.name}, the column {column!r} seems to repeat the verdicts of "
                f"'{labeler}', which would then vote on itself. Say which columns are people's, "
                f"for example --annotators {shlex.quote(people)}."
            )
        if ignored := [column for column in candidates if column not in chosen]:
            log.warning(
                f"{table.name}: took {files.reprs(chosen)} as annotators, and left out "
                f"{files.reprs(ignored)}. --annotators says otherwise."
            )
        return chosen

    def warn_of_unread(self, read: Collection[str]) -> None:
        """Warn of columns that hold labels, but are not among those that were `read`."""
        graded = any(each.scale.numeric for each in self._study.task.criteria)
        unread = [x for x in self._held if x not in read and not (graded and x in self._errors)]
        if unread:
            held = ", ".join(f"{len(self._held[x]):,} in {x!r}" for x in unread)
            flag = shlex.quote(f"label={unread[0]}")
            log.warning(
                f"{self._table.name}: read the labels in {files.reprs(read)}, and not the {held}. "
                f"To read those too, run this again with --column {flag}."
            )

    def _labeler_in(self, column: str, verdicts: Mapping[str, Ballots]) -> str | None:
        """The labeler whose name is part of the column's, or whose verdicts it holds."""
        words = f" {name_words(column)} "
        named = (x for x in verdicts if name_words(x) and f" {name_words(x)} " in words)
        found = repeated(self._held[column], verdicts)
        return next(named, found[0] if found else None)
