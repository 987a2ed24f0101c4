"""The `annotate` commands that read or write files of labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import annotate
from labelaudit.cli.console import StudyPath, next_step, opened, say
from labelaudit.cli.options import (
    AnnotatorsOption,
    DryRunOption,
    EncodingOption,
    GuidelinesOption,
    MapOption,
    SheetOption,
    split,
)

if TYPE_CHECKING:
    from annotate import LabelLayout

app = typer.Typer()

_FILE = "A long or wide label table, a returned sheet, or a Label Studio export."
LabelSourceOption = Annotated[
    Literal["human", "model", "simulated"] | None, typer.Option(help="Who or what gave the labels.")
]
RolesOption = Annotated[
    list[str] | None,
    typer.Option("--role", metavar="NAME=ROLE,..", help="annotator, tie-breaker or adjudicator."),
]
AnnotatorOption = Annotated[
    str | None, typer.Option("--annotator", metavar="NAME", help="Who gave every label.")
]
WideOption = Annotated[
    list[str] | None,
    typer.Option("--annotators", metavar="COL,..", help="A wide table's column per annotator."),
]
CriterionOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The criterion that every label is on.")
]
RenameOption = Annotated[
    list[str] | None, typer.Option(metavar="OLD=NEW,..", help="Other names for annotators.")
]
DayFirstOption = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="How to read a date such as 3/4/2026."),
]
LabelColumnsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=COL",
        help="The column for id, annotator, label, criterion, source, role, note, seconds or time.",
    ),
]


@app.command("import")
def import_(
    path: StudyPath,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=_FILE)],
    source: LabelSourceOption = None,
    roles: RolesOption = None,
    drawn: Annotated[
        Literal["uniform", "stratified"] | None,
        typer.Option(help="The labelled answers were picked at random: overall, or within cells."),
    ] = None,
    judge: Annotated[str | None, typer.Option(help="The judge that made those cells.")] = None,
    annotator: AnnotatorOption = None,
    wide: WideOption = None,
    criterion: CriterionOption = None,
    rename: RenameOption = None,
    columns: LabelColumnsOption = None,
    words: MapOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    day_first: DayFirstOption = None,
    again: Annotated[
        bool, typer.Option("--again", help="Let a file imported before override later edits.")
    ] = False,
    relabelled: Annotated[
        bool,
        typer.Option(
            "--relabelled",
            help="The labels were given after the last change of a text or the task.",
        ),
    ] = False,
    dry_run: DryRunOption = False,
) -> None:
    """Store labels from files. They are human unless the file or --source says otherwise."""
    layout = _layout(annotator, wide, rename, columns, words, sheet, encoding, criterion, day_first)
    with opened(path) as study:
        done = annotate.import_labels(
            study,
            files,
            source=source,
            roles=_pairs(roles, "--role", "NAME=ROLE"),
            layout=layout,
            drawn=drawn,
            judge=judge,
            again=again,
            relabelled=relabelled,
            dry_run=dry_run,
        )
    notes = f" and {done.notes:,} notes without one" if done.notes else ""
    say(
        f"Read {done.read:,} labels{notes}: {done.added:,} new or changed, "
        f"{done.set_aside:,} set aside."
    )
    for each in done.annotators:
        say(f"  {each.name}: {each.source} {each.role}")
    if dry_run:
        say("This was a dry run, and changed nothing.")
    else:
        next_step("report", path)


@app.command()
def withdraw(
    path: StudyPath,
    name: Annotated[str, typer.Argument(metavar="NAME", help="An annotator.")],
    to: Annotated[
        str | None, typer.Option(metavar="NEW", help="Let the labels count under this name.")
    ] = None,
    source: Annotated[
        Literal["human", "model", "simulated"] | None,
        typer.Option(help="Let the labels count as this source's."),
    ] = None,
) -> None:
    """Take back all of someone's labels. The history keeps them, and they can come back."""
    with opened(path) as study:
        count = annotate.withdraw(study, name, to=to, source=source)
        heir = study.labels.annotators().get(to or name) if to or source else None
    say(f"Withdrew {count:,} labels of {name}. The history keeps them.")
    if heir:
        say(f"They count as those of {heir.name}: {heir.source} {heir.role}.")
    next_step("report", path)


@app.command()
def replay(
    path: StudyPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_FILE)],
    source: LabelSourceOption = None,
    roles: RolesOption = None,
    annotator: AnnotatorOption = None,
    wide: WideOption = None,
    criterion: CriterionOption = None,
    rename: RenameOption = None,
    columns: LabelColumnsOption = None,
    words: MapOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    day_first: DayFirstOption = None,
) -> None:
    """Submit a file's labels through Label Studio, under accounts of their own. Needs a source."""
    layout = _layout(annotator, wide, rename, columns, words, sheet, encoding, criterion, day_first)
    with opened(path) as study:
        done = annotate.replay(
            study, file, source=source, roles=_pairs(roles, "--role", "NAME=ROLE"), layout=layout
        )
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
    annotators: AnnotatorsOption = None,
    guidelines: GuidelinesOption = None,
) -> None:
    """Write one blind spreadsheet per annotator, of the answers that they have yet to label."""
    with opened(path) as study:
        written = annotate.write_sheets(
            study, out, split(annotators) or None, format=format, guidelines=guidelines
        )
    for each in written:
        say(f"{each.annotator}: {each.answers:,} answers in {each.path}")
    if written:
        next_step("annotate", "import", path, *(each.path for each in written))
    else:
        say("Nobody has anything left to label.")
        next_step("report", path)


def _pairs(options: list[str] | None, flag: str, form: str) -> dict[str, Any]:
    from study import UserError

    pairs = {}
    for pair in split(options):
        key, _, value = (part.strip() for part in pair.rpartition("="))
        if not (key and value):
            raise UserError(f"{flag} {pair!r} is not of the form {form}. Write it so.")
        pairs[key] = value
    return pairs


def _layout(
    annotator: str | None,
    wide: list[str] | None,
    rename: list[str] | None,
    columns: list[str] | None,
    words: list[str] | None,
    sheet: str | None,
    encoding: str | None,
    criterion: str | None,
    day_first: bool | None,
) -> "LabelLayout":
    from annotate import LabelLayout
    from study.files import parse_columns, parse_map

    names = _pairs(rename, "--rename", "OLD=NEW")
    roles, meanings = parse_columns(columns or ()), parse_map(words or ())
    return LabelLayout(
        annotator, split(wide), names, roles, meanings, sheet, encoding, criterion, day_first
    )
