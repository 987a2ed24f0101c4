"""Blind spreadsheets, one per annotator, for a round without a server."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Literal

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range_abs

from annotate.label_studio import screen
from annotate.label_studio.form import guidelines_of, set_guidelines
from annotate.server.access import exclusive
from study import Study, UserError, team
from study.files.writing import defused, is_formula, text_sheet
from study.team import Queues

_WIDTHS = {"item_id": 18, "question": 45, "references": 35, "note": 30, "annotator": 14}
_TEXT_WIDTH, _LABEL_WIDTH = 60, 14
_CELL_LIMIT = 32_000  # Excel refuses a longer text.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The prefix keeps =1+1 text when someone edits the cell.
_STYLE = {"text_wrap": True, "valign": "top", "quote_prefix": True}
_MENU_LIMIT = 255  # The longest list, and the longest message, that a drop-down can hold.


@dataclass(frozen=True)
class Sheet:
    annotator: str
    path: Path
    answers: int


def write_sheets(
    study: Study,
    folder: Path | None = None,
    annotators: Sequence[str] | None = None,
    *,
    format: Literal["xlsx", "csv"] = "xlsx",
    guidelines: Path | None = None,
) -> list[Sheet]:
    """Write what each of `annotators`, or of the whole team, has yet to label."""
    team.require_sample(study)
    folder = folder or study.folder / "sheets"
    with exclusive(study), study.transaction():
        known = {member.name: member for member in team.people(study)}
        new = None if annotators is None else [n for n in annotators if n not in known]
        joining = team.recruits(study, new)
        team.save(study, *joining)
        set_guidelines(study, guidelines)
        asked = {*(annotators or known), *(member.name for member in joining)}
        queues = Queues(study)
        work = {
            folder / f"{member.slug}.{format}": (member.name, ids)
            for member in team.people(study)
            if member.name in asked and (ids := queues.outstanding(member))
        }
        if taken := next((path for path in work if path.exists()), None):
            raise UserError(
                f"{taken} exists already and may hold labels, so it is not overwritten. Import it "
                "and move it away, or write to another folder with --out."
            )
        try:
            for path, (name, ids) in work.items():
                _write(study, path, name, ids)
        except OSError as error:
            raise UserError(
                f"Cannot write sheets in {folder}: {error.strerror}. Choose a folder with --out."
            ) from None
    return [Sheet(name, path, len(ids)) for path, (name, ids) in work.items()]


def _write(study: Study, path: Path, name: str, ids: list[str]) -> None:
    shown, asked = screen.shown(study, ids), screen.controls(study.task)
    header = ["item_id", *study.task.fields, *asked, "note", "annotator"]
    blanks = [""] * (len(asked) + 1)
    rows = [[*starmap(screen.as_plain, shown[each].items()), *blanks, name] for each in ids]
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xlsx":
        widths = {x: _LABEL_WIDTH if x in asked else _WIDTHS.get(x, _TEXT_WIDTH) for x in header}
        menus = {x: [option.name for option in each.scale.options] for x, each in asked.items()}
        write_workbook(path, widths, rows, menus, guidelines_of(study))
        return
    (path.parent / "guidelines.txt").write_text(guidelines_of(study), "utf-8")
    # The byte order mark makes Excel read UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(map(defused, row) for row in [header, *rows])


def write_workbook(
    path: Path,
    widths: dict[str, int],
    rows: list[list[str]],
    menus: dict[str, list[str]],
    guidelines: str,
) -> None:
    """Write a sheet. `widths` names its columns, and `menus` has the label columns' choices."""
    with path.open("wb") as file, Workbook(file) as book:
        page = text_sheet(book, "labels")
        page.freeze_panes(1, 0)
        for at, (name, width) in enumerate(widths.items()):
            style = _STYLE
            if name in menus:
                style = _STYLE | {"bg_color": "#FFF8DC"}
                page.data_validation(1, at, len(rows), at, _menu(book, at, menus[name]))
            page.set_column(at, at, width)
            page.write(0, at, name, book.add_format(style | {"bold": True}))
            page.write_column(1, at, [_cell(row[at]) for row in rows], book.add_format(style))

        page = text_sheet(book, "guidelines")
        page.set_column(0, 0, 140)
        page.write_column(0, 0, map(_cell, _plain_lines(guidelines)), book.add_format(_STYLE))


def _menu(book: Workbook, column: int, options: list[str]) -> dict[str, object]:
    choices = list(dict.fromkeys([*options, "skip"]))
    error = f"Choose one of: {', '.join(choices)}."
    source: object = choices
    # A list that is written into the rule is split at commas, and read as formulas.
    if len(error) > _MENU_LIMIT or any(re.search('[,"]', x) or is_formula(x) for x in choices):
        page = book.get_worksheet_by_name("choices") or text_sheet(book, "choices")
        page.write_column(0, column, choices)
        page.hide()
        source = f"=choices!{xl_range_abs(0, column, len(choices) - 1, column)}"
    return {"validate": "list", "source": source, "error_message": error[:_MENU_LIMIT]}


def _plain_lines(markdown: str) -> list[str]:
    paragraphs = [re.sub(r"\n(?![-|*#\d])", " ", text) for text in markdown.split("\n\n")]
    lines = [line.replace("**", "") for text in paragraphs for line in (*text.splitlines(), "")]
    return [line.strip("| ") for line in lines if not line.startswith("|--")]


def _cell(text: str) -> str:
    if len(text) > _CELL_LIMIT:
        text = f"{text[:_CELL_LIMIT]} [cut here: too long for a cell]"
    return _NOT_XML.sub("\ufffd", text)
