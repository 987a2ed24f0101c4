"""The `annotate` commands that read or write files of labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from labelaudit.cli.annotate_shared import Annotators, Guidelines, opened, split
from labelaudit.cli.console import StudyPath, next_step, say

if TYPE_CHECKING:
    from annotate import Layout
    from study.records import Role

app = typer.Typer()

_FILE = "A long or wide label table, a returned sheet, or a Label Studio export."
Source = Annotated[
    Literal["human", "model", "simulated"] | None, typer.Option(help="Who or what gave the labels.")
]
Roles = Annotated[
    list[str] | None,
    typer.Option("--role", metavar="NAME=ROLE,..", help="annotator, tie-breaker or adjudicator."),
]
OneAnnotator = Annotated[
    str | None, typer.Option("--annotator", metavar="NAME", help="Who gave every label.")
]
Wide = Annotated[
    list[str] | None,
    typer.Option("--annotators", metavar="COL,..", help="A wide table's column per annotator."),
]
Rename = Annotated[
    list[str] | None, typer.Option(metavar="OLD=NEW,..", help="Other names for annotators.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=COL",
        help="The column for id, annotator, label, source, role, note, seconds or time.",
    ),
]
Words = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="VALUE=MEANING,..", help="Such as yes=correct,no=incorrect."),
]
SheetName = Annotated[str | None, typer.Option(help="The workbook's sheet.")]
Encoding = Annotated[str | None, typer.Option(help="The file's encoding, such as cp1251.")]


@app.command("import")
def import_(
    path: StudyPath,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=_FILE)],
    source: Source = None,
    roles: Roles = None,
    drawn: Annotated[
        Literal["uniform", "stratified"] | None,
        typer.Option(help="The labelled answers were picked at random: overall, or within cells."),
    ] = None,
    judge: Annotated[str | None, typer.Option(help="The judge that made those cells.")] = None,
    annotator: OneAnnotator = None,
    wide: Wide = None,
    rename: Rename = None,
    columns: Columns = None,
    words: Words = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    again: Annotated[
        bool, typer.Option("--again", help="Let a file imported before override later edits.")
    ] = False,
) -> None:
    """Store labels from files. They are human unless the file or --source says otherwise."""
    import annotate

    with opened(path) as study:
        done = annotate.import_labels(
            study,
            files,
            source=source,
            roles=_roles(roles),
            layout=_layout(annotator, wide, rename, columns, words, sheet, encoding),
            drawn=drawn,
            judge=judge,
            again=again,
        )
    say(f"Read {done.read:,} labels: {done.added:,} new or changed, {done.set_aside:,} set aside.")
    for each in done.annotators:
        say(f"  {each.name}: {each.source} {each.role}")
    next_step("report", path)


@app.command()
def replay(
    path: StudyPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_FILE)],
    source: Source = None,
    roles: Roles = None,
    annotator: OneAnnotator = None,
    wide: Wide = None,
    rename: Rename = None,
    columns: Columns = None,
    words: Words = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
) -> None:
    """Submit a file's labels through Label Studio, under accounts of their own. Needs a source."""
    import annotate

    layout = _layout(annotator, wide, rename, columns, words, sheet, encoding)
    with opened(path) as study:
        done = annotate.replay(study, file, source=source, roles=_roles(roles), layout=layout)
    say(
        f"Submitted {done.submitted:,} labels as {', '.join(done.annotators)}; "
        f"{done.unchanged:,} were there already, and {done.outside:,} are outside the sample."
    )
    next_step("annotate", "pull", path)


@app.command()
def sheets(
    path: StudyPath,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write; STUDY/sheets by default.")
    ] = None,
    format: Annotated[Literal["xlsx", "csv"], typer.Option(help="The kind of file.")] = "xlsx",
    annotators: Annotators = None,
    guidelines: Guidelines = None,
) -> None:
    """Write one blind spreadsheet per annotator, of the answers that they have yet to label."""
    import annotate

    with opened(path) as study:
        written = annotate.write_sheets(
            study, out, split(annotators), format=format, guidelines=guidelines
        )
    for each in written:
        say(f"{each.annotator}: {each.answers:,} answers in {each.path}")
    if written:
        next_step("annotate", "import", path, *(each.path for each in written))
    else:
        say("Nobody has anything left to label.")
        next_step("report", path)


def _pairs(options: list[str] | None, flag: str, form: str) -> dict[str, str]:
    from study import UserError

    pairs = {}
    for pair in split(options) or ():
        key, _, value = (part.strip() for part in pair.rpartition("="))
        if not (key and value):
            raise UserError(f"{flag} {pair!r} is not of the form {form}. Write it so.")
        pairs[key] = value
    return pairs


def _roles(options: list[str] | None) -> dict[str, "Role"]:
    from study import UserError
    from study.records import ROLES

    known: dict[str, Role] = {role: role for role in ROLES}
    stated = _pairs(options, "--role", "NAME=ROLE")
    if unknown := [role for role in stated.values() if role not in known]:
        raise UserError(f"--role: {unknown[0]!r} is not a role. Use one of {', '.join(ROLES)}.")
    return {name: known[role] for name, role in stated.items()}


def _layout(
    annotator: str | None,
    wide: list[str] | None,
    rename: list[str] | None,
    columns: list[str] | None,
    words: list[str] | None,
    sheet: str | None,
    encoding: str | None,
) -> "Layout":
    from annotate import Layout
    from study.files import parse_columns, parse_map

    return Layout(
        annotator=annotator,
        wide=split(wide) or (),
        rename=_pairs(rename, "--rename", "OLD=NEW"),
        columns=parse_columns(columns or ()),
        words=parse_map(words or ()),
        sheet=sheet,
        encoding=encoding,
    )
