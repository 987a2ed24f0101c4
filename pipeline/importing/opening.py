"""Opens whatever holds the answers as a table, and finds its task and its layout."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, TypeAlias

import pandas as pd

from pipeline.importing.blinding import refuse_results, refuse_suspects
from pipeline.importing.judges import asked_judges, asked_labels
from pipeline.importing.layout import Holds, ImportLayout
from pipeline.importing.options import ImportOptions, named
from pipeline.importing.roles import answer_roles, holds_prose, only, task_columns
from pipeline.importing.tasks import OFFER, contradiction, describes_a_task, task_for, with_roles
from pipeline.importing.tools import RECORD_KEYS, tool_judges
from pipeline.importing.tools.logs import Log
from pipeline.importing.units import UNIT_ROLES, unit_columns, with_unit_keys
from study import SIDES, Study, UserError, log
from study.files import FileTable, column_key, frame_table, read_table, record_table, reprs
from study.files.column_roles import USUAL_NAMES, recognise_columns, require_columns
from study.files.values import as_cell, as_name

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Iterable[Mapping[str, Any]]
_OPTIONAL = ("question", "context", "references")
_LONG_ROLES: dict[Holds, tuple[str, ...]] = {
    "verdicts": ("id", "labeler", "verdict", "score", "reason", "cutoff"),
    "scores": ("id", "detector", "score"),
}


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
    bare = ImportLayout(table, options, task)
    layout = _with_columns(bare, study if study.answers.count() else None, found, labels)
    layout = replace(layout, columns=layout.columns | (of_units if task.units else {}))
    for column in {x.source for x in layout.labels} & replace(layout, labels=[]).used():
        raise UserError(
            f"{column!r} holds people's labels, so it cannot also be verdicts, scores, groups or "
            "ids. Name other columns for those, and the judges' with --verdicts."
        )
    return layout


def _with_columns(
    bare: ImportLayout, study: Study | None, tool: Log, labels: Sequence[str]
) -> ImportLayout:
    """`study` is given if it has answers. Otherwise the table completes the task."""
    table, options, task, chosen = bare.table, bare.options, bare.task, bare.options.columns

    def has(role: str) -> bool:
        return role in chosen or table.has(*USUAL_NAMES.get(role, [role]))

    def found(columns: Mapping[str, str]) -> dict[str, str]:
        return {name: table.column(column) for name, column in columns.items()}

    by_row = "criterion" in chosen or (len(task.criteria) > 1 and has("criterion"))
    judges = tool_judges(tool, bare) if tool.metrics else asked_judges(bare, options, by_row=by_row)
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
    people = asked_labels(bare, labels, by_row=by_row)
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
    _require_texts(layout, study)
    if layout.withheld and "references" not in layout.columns:
        log.warning(f"{table.name}: {_withheld(layout)}")
    if study:
        return layout
    stated = only(layout.columns, {"context"} & chosen.keys())
    refuse_suspects(layout, stated | layout.show)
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
    columns, withheld = task_columns(layout, roles, {*layout.used(), *show.values()})
    groups |= only(columns, SIDES)
    return replace(layout, columns=columns, show=show, groups=groups, withheld=withheld)


def _names_stored_answers(layout: ImportLayout, study: Study) -> bool:
    """Whether the rows are about answers that the study has, and do not state them in full."""
    task, held = layout.task, {*layout.columns, *layout.show, *layout.groups}
    if "id" not in held or {*task.fields, *task.groups} <= held:
        return False
    if not (layout.judges or layout.scores or layout.confidences):
        return False
    whole = {*task.needs, *task.show, *answer_roles(task)} <= held
    if not (whole or _has_no_texts(study)):
        return True
    rows = islice(layout.table.rows(), 1 if whole else None)
    ids = (layout.table.read(row, layout.columns["id"], as_name) for row in rows)
    return bool(study.answers.get(layout.options.id_prefix + each for each in ids))


def _has_no_texts(study: Study) -> bool:
    """Whether its verdicts and labels were published without their texts."""
    return not any(each.text or each.question.text for each in study.answers.each())


def _require_texts(layout: ImportLayout, study: Study | None) -> None:
    table, task, columns, first = layout.table, layout.task, layout.columns, study is None
    offer = f" {OFFER}" if first and not describes_a_task(layout.options) else ""
    if "id" in columns and not columns.keys() & {*task.fields, *_OPTIONAL}:
        unused = (column for column in table.header if column not in layout.used())
        if not any(holds_prose(table, column) for column in unused):
            bare = (layout.judges or layout.labels) and not task.needs
            if bare and (study is None or _has_no_texts(study)):
                return
            raise UserError(
                f"{table.name} has ids but no answers. Its columns are {reprs(table.header)}. "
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
            f"{reprs([*table.header, *table.nested])}. Say which to take with --column "
            f"references=COLUMN.{questions}{offer}"
        )
    require_columns(table, columns, (*task.needs, *answer_roles(task)))
    for name in task.show:
        if name not in layout.show:
            raise UserError(
                f"The task shows {name!r}, and {table.name} has no such column. Say which holds "
                f"it with --show {name}=COLUMN."
            )
