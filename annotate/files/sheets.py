"""Blind spreadsheets, one per annotator, for a round without a server."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range_abs

from annotate.label_studio import screen
from annotate.label_studio.form import guidelines_of, set_guidelines
from annotate.server.access import exclusive
from study import Ask, Content, Study, UserError, team
from study.files.writing import defused, is_formula, text_sheet
from study.messages import is_chat, turns
from study.team import Queues

_WIDTHS = {"item_id": 18, "question": 45, "references": 35, "note": 30, "annotator": 14}
_WIDTHS |= {"unit_id": 10}
_TEXT_WIDTH, _LABEL_WIDTH = 60, 14
_CELL_LIMIT = 32_000  # Excel refuses a longer text.
_PIECE = 3_000  # About what the tallest row can show.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The prefix keeps =1+1 text when someone edits the cell.
_STYLE = {"text_wrap": True, "valign": "top", "quote_prefix": True}
_MENU_LIMIT = 255  # The longest list, and the longest message, that a drop-down can hold.
_SheetRow = dict[str, str]
"""Cells by column. Of the label columns, it has those that are to be filled in."""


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
        # Those whose sheets came back as a model's or as simulated may still owe a third vote.
        queues = Queues(study)
        members = team.members(study).values() if queues.votes == "ties" else ()
        stand_ins = [x for x in members if x.active and x.replayed and not x.has_replay]
        owing = [x for x in stand_ins if queues.outstanding(x)]
        known = {member.name for member in (*team.people(study), *stand_ins)}
        new = [n for n in annotators or () if n not in known] if annotators or owing else None
        joining = team.recruits(study, new)
        team.save(study, *joining)
        set_guidelines(study, guidelines)
        asked = {*(annotators or known), *(member.name for member in joining)}
        queues = Queues(study)
        work = {
            folder / f"{member.slug}.{format}": (member, ids)
            for member in (*team.people(study), *owing)
            if member.name in asked and (ids := queues.outstanding(member))
        }
        if taken := next((path for path in work if path.exists()), None):
            raise UserError(
                f"{taken} exists already and may hold labels, so it is not overwritten. Import it "
                "and move it away, or write to another folder with --out."
            )
        try:
            for path, (member, ids) in work.items():
                asks = {each: queues.asks(member.annotator, each) for each in ids}
                _write(study, path, member.name, asks)
        except OSError as error:
            raise UserError(
                f"Cannot write sheets in {folder}: {error.strerror}. Choose a folder with --out."
            ) from None
    return [Sheet(member.name, path, len(ids)) for path, (member, ids) in work.items()]


def _rows(study: Study, name: str, asks: Mapping[str, list[Ask]]) -> Iterator[_SheetRow]:
    """A row for each answer, and below it one for each of its units that is asked about."""
    task, swapped, answers = study.task, study.answers.swapped(), study.answers.get(asks)
    for id_, item in screen.item_ids(study, asks).items():
        exhibits = task.exhibits(answers[id_], swapped=id_ in swapped)
        texts = {"": {each.name: screen.as_plain(each.name, each.content) for each in exhibits}}
        texts |= {x.id: {"unit_id": x.id, "unit": x.text} for x in answers[id_].units}
        preludes = _preludes(exhibits[-1].content) if task.units == "steps" else ()
        for unit, said in zip(answers[id_].units, preludes, strict=False):
            texts[unit.id]["preceded_by"] = said
        for unit_id, cells in texts.items():
            own = {ask.criterion for ask in asks[id_] if ask.unit_id == unit_id}
            to_fill = [x for x, each in screen.controls(task).items() if each.name in own]
            if to_fill or not unit_id:
                yield {"item_id": item, **cells, "annotator": name} | dict.fromkeys(to_fill, "")


def _preludes(run: Content) -> Iterator[str]:
    """What the others said before each step, since a cell may not hold the whole run."""
    said: list[str] = []
    for message in turns(run) if is_chat(run) else ():
        if message.role == "assistant":
            yield "\n\n".join(said)
            said = []
        else:
            said.append(f"{message.title}: {message.text}")


def _write(study: Study, path: Path, name: str, asks: Mapping[str, list[Ask]]) -> None:
    asked, cut = screen.controls(study.task), study.task.units
    of_units = [x for x in screen.UNIT_COLUMNS if cut and (cut == "steps" or x != "preceded_by")]
    header = ["item_id", *study.task.fields, *of_units, *asked, "note", "annotator"]
    rows = list(_rows(study, name, asks))
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xlsx":
        widths = {x: _LABEL_WIDTH if x in asked else _WIDTHS.get(x, _TEXT_WIDTH) for x in header}
        menus = {x: [option.name for option in each.scale.options] for x, each in asked.items()}
        write_workbook(path, widths, rows, menus, guidelines_of(study))
        return
    (path.parent / "guidelines.txt").write_text(guidelines_of(study), "utf-8")
    # The byte order mark makes Excel read UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        lines = [header, *([row.get(column, "") for column in header] for row in rows)]
        csv.writer(file).writerows(map(defused, line) for line in lines)


def write_workbook(
    path: Path,
    widths: dict[str, int],
    rows: list[_SheetRow],
    menus: dict[str, list[str]],
    guidelines: str,
) -> None:
    """Write a sheet. `widths` names its columns, and `menus` has the label columns' choices."""
    with path.open("wb") as file, Workbook(file) as book:
        page, pieces = text_sheet(book, "labels"), list[str]()
        page.freeze_panes(1, 0)
        plain, to_fill = book.add_format(_STYLE), book.add_format(_STYLE | {"bg_color": "#FFF8DC"})
        for at, (name, width) in enumerate(widths.items()):
            page.set_column(at, at, width)
            page.write(0, at, name, book.add_format(_STYLE | {"bold": True}))
            if name in menus:
                page.data_validation(1, at, len(rows), at, _menu(book, at, menus[name]))
            for number, row in enumerate(rows, 1):
                style = to_fill if name in menus and name in row else plain
                if len(text := row.get(name, "")) > _CELL_LIMIT:
                    where = f"[all of it is on the page 'long texts', from row {len(pieces) + 1}]"
                    pieces += [*(text[x : x + _PIECE] for x in range(0, len(text), _PIECE)), ""]
                    text = f"{text[:_PIECE]} {where}"
                page.write(number, at, _cell(text), style)

        for title, lines in (("guidelines", _plain_lines(guidelines)), ("long texts", pieces)):
            if lines:
                page = text_sheet(book, title)
                page.set_column(0, 0, 140)
                page.write_column(0, 0, map(_cell, lines), plain)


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
