"""Decides what a table holds, and which of its columns holds what."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from pipeline.importing.blinding import refuse_results, refuse_suspects
from pipeline.importing.judges import JudgeColumns, asked_judges, asked_labels
from pipeline.importing.options import ImportOptions, named
from pipeline.importing.roles import answer_roles, holds_prose, only, task_columns
from pipeline.importing.tasks import OFFER, contradiction, describes_a_task, with_roles
from study import QA, Study, Task, UserError, log
from study.files import FileTable, as_name, column_key, listed
from study.files.column_roles import USUAL_NAMES, recognise_columns, require_columns
from study.records import SIDES

Holds = Literal["answers", "columns by id", "verdicts", "scores"]

_OPTIONAL = ("question", "context", "references")
_LONG_ROLES: dict[Holds, tuple[str, ...]] = {
    "verdicts": ("id", "labeler", "verdict", "score", "reason", "cutoff"),
    "scores": ("id", "detector", "score"),
}


@dataclass(frozen=True)
class ImportLayout:
    """A table, the options and the task that it is read by, and what its columns hold.

    `columns` is by role. The others are by the name of the labeler, detector, field or group.
    """

    table: FileTable
    options: ImportOptions
    task: Task = QA
    holds: Holds = "answers"
    columns: dict[str, str] = field(default_factory=dict)
    judges: list[JudgeColumns] = field(default_factory=list)
    scores: dict[str, str] = field(default_factory=dict)
    confidences: dict[str, str] = field(default_factory=dict)
    show: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    withheld: list[str] = field(default_factory=list)
    """The columns that are named like references, but hold labels."""
    labels: list[JudgeColumns] = field(default_factory=list)
    """The columns of people's labels, which serve nothing else."""

    def used(self) -> set[str]:
        parts = (self.columns, self.scores, self.confidences, self.show, self.groups)
        judged = (judge.columns for judge in (*self.judges, *self.labels))
        return {column for part in (*parts, *judged) for column in part.values()}


def find_layout(
    bare: ImportLayout,
    study: Study | None,
    judges: list[JudgeColumns] | None,
    labels: Sequence[str],
) -> ImportLayout:
    """`study` is given if it has answers. Otherwise the table completes the task.

    `judges` stand in for those that the options name.
    """
    table, options, task = bare.table, bare.options, bare.task
    chosen, keys = options.columns, {column_key(column) for column in table.header}

    def has(role: str) -> bool:
        names = USUAL_NAMES.get(role, [role])
        return role in chosen or any(column_key(name) in keys for name in names)

    def found(columns: Mapping[str, str]) -> dict[str, str]:
        return {name: table.column(column) for name, column in columns.items()}

    by_row = "criterion" in chosen or (len(task.criteria) > 1 and has("criterion"))
    if judges is None:
        judges = asked_judges(options, table, task, by_row=by_row)
    scores, confidences = named(options.scores), named(options.confidences)
    asked = replace(bare, judges=judges, scores=scores, confidences=confidences)
    criterion = ("criterion",) if by_row else ()
    referenced = "references" in task.needs
    texts = has("references") or (study is None and not referenced)
    for holds, roles in _LONG_ROLES.items():
        if has(roles[1]) and has(roles[2]) and not texts:
            orders = ("in_order", "reversed") if task.paired else ()
            wanted = (*roles, *criterion, *orders)
            columns = recognise_columns(table, wanted, chosen, required=roles[:3])
            if holds == "verdicts" and len(task.criteria) > 1 and not judges:
                require_columns(table, columns, ["criterion"])
            if any(judge.cutoff for judge in judges):
                require_columns(table, columns, ["score"])
            if options.swapped or options.reasons:
                raise UserError(
                    f"{table.name} has a row for each labeler. Name its columns with --column "
                    "reason=COLUMN or reversed=COLUMN, in place of --reasons and --swapped."
                )
            return replace(asked, holds=holds, columns=columns)
    answered = has("references") or (has("answer") and not referenced)
    if has("annotator") and has("label") and not (answered or asked.used() or labels):
        raise UserError(
            f"{table.name} holds annotators' labels. "
            "Add those with `labelaudit annotate import STUDY FILE`."
        )
    judges = [replace(judge, columns=found(judge.columns)) for judge in judges]
    scores, confidences = found(scores), found(confidences)
    people = asked_labels(labels, table, task, by_row=by_row)
    results = replace(bare, judges=judges, scores=scores, confidences=confidences, labels=people)
    # With one column of labels on each criterion, a further one may say whose each row's are.
    signed = people and len({x.criterion for x in people}) == len(people) and has("annotator")
    further = (*criterion, "annotator") if signed else criterion
    layout = _with_texts(results, further, fixed=study is not None)
    shown = only(layout.columns, (*_OPTIONAL, *answer_roles(task))) | layout.show
    rubrics = {judge.columns.get("rubric") for judge in results.judges}
    refuse_results(table, shown.values(), [x for x in sorted(results.used()) if x not in rubrics])
    if study and _names_stored_answers(layout, study):
        kept = only(layout.columns, ("id", "criterion", *answer_roles(task)))
        return replace(layout, holds="columns by id", columns=kept, show={}, groups={})
    _require_texts(layout, first=study is None)
    if layout.withheld and "references" not in layout.columns:
        log.warning(f"{table.name}: {_withheld(layout)}")
    if study:
        return layout
    stated = only(layout.columns, {"context"} & chosen.keys())
    refuse_suspects(table, stated | layout.show, task, layout.judges, options)
    return replace(layout, task=with_roles(task, layout.columns))


def _withheld(layout: ImportLayout) -> str:
    column = layout.withheld[0]
    return (
        f"{column!r} looks like labels, so annotators will not see it. If it holds the references, "
        f"pass --column {shlex.quote(f'references={column}')}."
    )


def _with_texts(layout: ImportLayout, further_roles: Sequence[str], *, fixed: bool) -> ImportLayout:
    table, options, task, chosen = layout.table, layout.options, layout.task, layout.options.columns
    keys = {column_key(column) for column in (*table.header, *table.nested)}

    def further(names: tuple[str, ...], given: dict[str, str]) -> dict[str, str]:
        present = (name for name in names if name in given or column_key(name) in keys)
        return {name: table.column(given.get(name, name)) for name in present}

    show = further(task.show, named(options.show))
    groups = further(task.groups, only(chosen, SIDES) | named(options.groups))
    open_roles = [*_OPTIONAL, *(SIDES if task.paired else ())]
    stored = {*task.fields, *task.groups}
    if fixed and (new := [role for role in open_roles if role in chosen.keys() - stored]):
        raise contradiction(f"it has no {new[0]}")
    if fixed or task.plain:
        open_roles = [role for role in open_roles if role in stored or role in chosen]
    stated = {"system": options.system, "dataset": options.dataset}
    names = [role for role in stated if stated[role] is None or role in chosen]
    roles = ("id", *open_roles, *answer_roles(task), *names, "question_id", *further_roles)
    # A column of groups may be the system too, but a column that is shown is shown once.
    columns, withheld = task_columns(table, task, roles, options, {*layout.used(), *show.values()})
    groups |= only(columns, SIDES)
    return replace(layout, columns=columns, show=show, groups=groups, withheld=withheld)


def _names_stored_answers(layout: ImportLayout, study: Study) -> bool:
    """Whether the rows are about answers that the study has, and do not state them in full."""
    task, held = layout.task, {*layout.columns, *layout.show, *layout.groups}
    if "id" not in held or {*task.fields, *task.groups} <= held:
        return False
    if not (layout.judges or layout.scores or layout.confidences):
        return False
    if not {*task.needs, *task.show, *answer_roles(task)} <= held:
        return True
    ids = (layout.table.read(row, layout.columns["id"], as_name) for row in layout.table.rows())
    return bool(study.answers.get([layout.options.id_prefix + next(ids, "")]))


def _require_texts(layout: ImportLayout, *, first: bool) -> None:
    table, task, columns = layout.table, layout.task, layout.columns
    offer = f" {OFFER}" if first and not describes_a_task(layout.options) else ""
    if "id" in columns and not columns.keys() & {*task.fields, *_OPTIONAL}:
        unused = (column for column in table.header if column not in layout.used())
        if not any(holds_prose(table, column) for column in unused):
            if first and (layout.judges or layout.labels) and not task.needs:
                return  # Verdicts and labels that were published without their texts.
            raise UserError(
                f"{table.name} has ids but no answers. Its columns are {listed(table.header)}. "
                "Import the answers first, and then add columns to them with --verdicts COLUMN or "
                "--scores COLUMN. If it does hold answers, pass --column ROLE=COLUMN for "
                f"{', '.join(task.fields)}.{offer}"
            )
    if "references" in {*task.needs} - columns.keys():
        if layout.withheld:
            raise UserError(f"{table.name} has no references. {_withheld(layout)}{offer}")
        questions = ""
        if {"question", "answer"} <= columns.keys():
            questions = (
                f" If {columns['answer']!r} holds them, these are questions: answer them with "
                "`labelaudit run STUDY --questions FILE`."
            )
        raise UserError(
            f"{table.name} has no column for the references. Its columns are "
            f"{listed([*table.header, *table.nested])}. Say which to take with --column "
            f"references=COLUMN.{questions}{offer}"
        )
    require_columns(table, columns, (*task.needs, *answer_roles(task)))
    for name in task.show:
        if name not in layout.show:
            raise UserError(
                f"The task shows {name!r}, and {table.name} has no such column. Say which holds "
                f"it with --show {name}=COLUMN."
            )
