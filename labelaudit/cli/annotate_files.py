"""The `annotate` commands that read or write files of labels."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import annotate
import labelaudit
from labelaudit.cli.console import StudyPath, next_step, opened, say
from labelaudit.cli.options import (
    AnnotatorsOption,
    DryRunOption,
    EncodingOption,
    GuidelinesOption,
    MapOption,
    SheetOption,
    SourceName,
    Words,
    option,
    split,
    taking,
)

_FILE = "A long or wide label table, a returned sheet, or a Label Studio export."
LabelSourceOption = Annotated[SourceName | None, option("Who or what gave the labels.")]


def _roles(
    role: Annotated[
        Words, option("annotator, tie-breaker or adjudicator.", metavar="NAME=ROLE,..")
    ] = None,
) -> dict[str, Any]:
    return _pairs(role, "--role", "NAME=ROLE")


def _layout(
    annotator: Annotated[str | None, option("Who gave every label.", metavar="NAME")] = None,
    annotators: Annotated[
        Words, option("A wide table's column per annotator.", metavar="COL,..")
    ] = None,
    criterion: Annotated[
        str | None, option("The criterion that every label is on.", metavar="NAME")
    ] = None,
    rename: Annotated[Words, option("Other names for annotators.", metavar="OLD=NEW,..")] = None,
    column: Annotated[
        Words,
        option(
            "The column for id, annotator, label, criterion, source, role, note, seconds or time.",
            metavar="ROLE=COL",
        ),
    ] = None,
    words: MapOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    day_first: Annotated[
        bool | None, option("How to read a date such as 3/4/2026.", "--day-first/--month-first")
    ] = None,
) -> "annotate.LabelLayout":
    from study.files import parse_columns, parse_map

    names = _pairs(rename, "--rename", "OLD=NEW")
    roles, meanings = parse_columns(column or ()), parse_map(words or ())
    return annotate.LabelLayout(
        annotator, split(annotators), names, roles, meanings, sheet, encoding, criterion, day_first
    )


@taking(layout=_layout, roles=_roles)
def import_(
    path: StudyPath,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=_FILE)],
    layout: "annotate.LabelLayout",
    roles: dict[str, Any],
    source: LabelSourceOption = None,
    drawn: Annotated[
        Literal["uniform", "stratified"] | None,
        option("The labelled answers were picked at random: overall, or within cells."),
    ] = None,
    judge: Annotated[str | None, option("The judge that made those cells.")] = None,
    again: Annotated[
        bool, option("Let a file imported before override later edits.", "--again")
    ] = False,
    relabelled: Annotated[
        bool,
        option(
            "The labels were given after the last change of a text or the task.", "--relabelled"
        ),
    ] = False,
    dry_run: DryRunOption = False,
) -> None:
    """Store labels from files. They are human unless the file or --source says otherwise."""
    from study import count

    with opened(path) as study:
        done = annotate.import_labels(
            study,
            files,
            source=source,
            roles=roles,
            layout=layout,
            drawn=drawn,
            judge=judge,
            again=again,
            relabelled=relabelled,
            dry_run=dry_run,
        )
    notes = f" and {count(done.notes, 'note')} without one" if done.notes else ""
    say(
        f"Read {count(done.read, 'label')}{notes}: {done.added:,} new or changed, "
        f"{done.set_aside:,} set aside."
    )
    for each in done.annotators:
        say(f"  {each.name}: {each.source} {each.role}")
    if dry_run:
        say("This was a dry run, and changed nothing.")
    else:
        next_step("report", path)


def withdraw(
    path: StudyPath,
    name: Annotated[str, typer.Argument(metavar="NAME", help="An annotator.")],
    to: Annotated[
        str | None, option("Let the labels count under this name.", metavar="NEW")
    ] = None,
    source: Annotated[SourceName | None, option("Let the labels count as this source's.")] = None,
) -> None:
    """Take back all of someone's labels. The history keeps them, and they can come back."""
    from study import count

    with opened(path) as study:
        taken = annotate.withdraw(study, name, to=to, source=source)
        heir = study.labels.annotators().get(to or name) if to or source else None
    say(f"Withdrew {count(taken, 'label')} of {name}. The history keeps them.")
    if heir:
        say(f"They count as those of {heir.name}: {heir.source} {heir.role}.")
    next_step("report", path)


@taking(layout=_layout, roles=_roles)
def replay(
    path: StudyPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_FILE)],
    layout: "annotate.LabelLayout",
    roles: dict[str, Any],
    source: LabelSourceOption = None,
) -> None:
    """Submit a file's labels through Label Studio, under accounts of their own. Needs a source."""
    from study import count

    with opened(path) as study:
        done = annotate.replay(study, file, source=source, roles=roles, layout=layout)
    say(
        f"Submitted {count(done.submitted, 'label')} as {', '.join(done.annotators)}; "
        f"{done.unchanged:,} were there already, and {done.outside:,} are outside the sample."
    )
    next_step("annotate", "pull", path)


def sheets(
    path: StudyPath,
    out: Annotated[
        Path | None, option("Where to write; STUDY/sheets by default.", metavar="DIR")
    ] = None,
    format: Annotated[Literal["xlsx", "csv"], option("The files' format.")] = "xlsx",
    annotators: AnnotatorsOption = None,
    guidelines: GuidelinesOption = None,
) -> None:
    """Write one blind spreadsheet per annotator, of the answers that they have yet to label."""
    from study import count

    with opened(path) as study:
        written = annotate.write_sheets(
            study, out, split(annotators) or None, format=format, guidelines=guidelines
        )
    for each in written:
        say(f"{each.annotator}: {count(each.answers, 'answer')} in {each.path}")
    if written:
        next_step("annotate", "import", path, *(each.path for each in written))
    else:
        say("Nobody has anything left to label.")
        next_step("report", path)


def _pairs(options: Words, flag: str, form: str) -> dict[str, Any]:

    pairs = {}
    for pair in split(options):
        key, _, value = (part.strip() for part in pair.rpartition("="))
        if not (key and value):
            raise labelaudit.UserError(f"{flag} {pair!r} is not of the form {form}. Write it so.")
        pairs[key] = value
    return pairs
