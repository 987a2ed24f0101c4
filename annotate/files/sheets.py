"""Blind spreadsheets, one per annotator, for a round without a server."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Literal

from annotate.files.workbook import write_workbook
from annotate.label_studio import screen
from annotate.label_studio.guidelines import guidelines_of, read_guidelines, set_guidelines
from annotate.server.access import exclusive
from study import Study, UserError, team
from study.files.writing import defused
from study.team import Queues

_WIDTHS = {"item_id": 18, "question": 45, "references": 35, "note": 30, "annotator": 14}
_TEXT_WIDTH, _LABEL_WIDTH = 60, 14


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
    own = read_guidelines(guidelines)
    with exclusive(study), study.transaction():
        known = {member.name: member for member in team.people(study)}
        new = None if annotators is None else [n for n in annotators if n not in known]
        joining = team.recruits(study, new)
        team.save(study, *joining)
        set_guidelines(study, own)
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
