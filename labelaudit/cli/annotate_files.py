"""The `annotate` commands that read or write files of labels."""

from pathlib import Path
from typing import Any, Literal

import annotate
import labelaudit
from labelaudit.cli import options
from labelaudit.cli.console import UNCHANGED, agreeing, count, next_step, opened, say
from labelaudit.cli.options import StudyPath, Words, argument, flags_of, option, split, switch

_FILE = "A long or wide label table, a returned sheet, or a Label Studio export."
LABEL_SOURCE = option("Who or what gave the labels.")


def _roles(
    role: Words = option("annotator, tie-breaker or adjudicator.", metavar="NAME=ROLE,.."),
) -> dict[str, Any]:
    return _pairs(role, "--role", "NAME=ROLE")


def _layout(
    annotator: str | None = option("Who gave every label.", metavar="NAME"),
    annotators: Words = option("A wide table's column per annotator.", metavar="COL,.."),
    criterion: str | None = option("The criterion that every label is on.", metavar="NAME"),
    rename: Words = option("Other names for annotators.", metavar="OLD=NEW,.."),
    column: Words = option(
        "The column for id, annotator, label, criterion, source, role, note, seconds or time.",
        metavar="ROLE=COL",
    ),
    words: Words = options.MAP,
    sheet: str | None = options.SHEET,
    encoding: str | None = options.ENCODING,
    day_first: bool | None = option(
        "How to read a date such as 3/4/2026.", "--day-first/--month-first"
    ),
) -> "annotate.LabelLayout":
    from study.files import parse_columns, parse_map

    names = _pairs(rename, "--rename", "OLD=NEW")
    roles, meanings = parse_columns(column or ()), parse_map(words or ())
    return annotate.LabelLayout(
        annotator, split(annotators), names, roles, meanings, sheet, encoding, criterion, day_first
    )


def label_flags(
    roles: dict[str, Any] = flags_of(_roles),
    drawn: Literal["uniform", "stratified"] | None = option(
        "The labelled answers were picked at random: overall, or within cells."
    ),
    judge: str | None = option("The primary judge, whose verdicts made any such cells."),
    again: bool = switch("Let a file imported before override later edits.", "--again"),
    relabelled: bool = switch(
        "The labels were given after the last change of a text or the task.", "--relabelled"
    ),
) -> dict[str, Any]:
    """What is said of labels, wherever they stand in a file: keywords of `import_labels`."""
    return locals()


def import_(
    path: StudyPath,
    files: list[Path] = argument("FILE...", _FILE),
    layout: "annotate.LabelLayout" = flags_of(_layout),
    stated: dict[str, Any] = flags_of(label_flags),
    source: options.SourceName | None = LABEL_SOURCE,
    dry_run: bool = options.DRY_RUN,
) -> None:
    """Store labels from files. They are human unless the file or --source says otherwise."""
    with opened(path) as study:
        done = annotate.import_labels(
            study, files, source=source, layout=layout, dry_run=dry_run, **stated
        )
    notes = f" and {count(done.notes, 'note')} without one" if done.notes else ""
    read = count(done.read, "label") + notes
    say(f"Read {read}: {done.added:,} new or changed, {done.set_aside:,} set aside.")
    for each in done.annotators:
        say(f"  {each.name}: {each.source} {each.role}")
    if dry_run:
        say(UNCHANGED)
    else:
        next_step("report", path)


def withdraw(
    path: StudyPath,
    name: str = argument("NAME", "An annotator."),
    to: str | None = option("Let the labels count under this name.", metavar="NEW"),
    source: options.SourceName | None = option("Let the labels count as this source's."),
) -> None:
    """Take back all of someone's labels. The history keeps them, and they can come back."""
    with opened(path) as study:
        taken = annotate.withdraw(study, name, to=to, source=source)
        heir = study.labels.annotators().get(to or name) if to or source else None
    say(f"Withdrew {count(taken, 'label')} of {name}. The history keeps them.")
    if heir:
        say(f"They count as those of {heir.name}: {heir.source} {heir.role}.")
    next_step("report", path)


def replay(
    path: StudyPath,
    file: Path = argument("FILE", _FILE),
    layout: "annotate.LabelLayout" = flags_of(_layout),
    roles: dict[str, Any] = flags_of(_roles),
    source: options.SourceName | None = LABEL_SOURCE,
) -> None:
    """Submit a file's labels through Label Studio, under accounts of their own. Needs a source."""
    with opened(path) as study:
        done = annotate.replay(study, file, source=source, roles=roles, layout=layout)
    say(
        f"Submitted {count(done.submitted, 'label')} as {', '.join(done.annotators)}; "
        f"{agreeing(done.unchanged, 'was', 'were')} there already, and "
        f"{agreeing(done.outside, 'is', 'are')} outside the sample."
    )
    next_step("annotate", "pull", path)


def sheets(
    path: StudyPath,
    out: Path | None = option("Where to write; STUDY/sheets by default.", metavar="DIR"),
    format: Literal["xlsx", "csv"] = option("The files' format.", default="xlsx"),
    annotators: Words = options.ANNOTATORS,
    guidelines: Path | None = options.GUIDELINES,
) -> None:
    """Write one blind spreadsheet per annotator, of the answers that they have yet to label."""
    names = split(annotators) or None
    with opened(path) as study:
        written = annotate.write_sheets(study, out, names, format=format, guidelines=guidelines)
    for each in written:
        say(f"{each.annotator}: {count(each.answers, 'answer')} in {each.path}")
    if written:
        next_step("annotate", "import", path, *(each.path for each in written))
    else:
        say("Nobody has anything left to label.")
        next_step("report", path)


def _pairs(given: Words, flag: str, form: str) -> dict[str, Any]:
    pairs = {}
    for pair in split(given):
        key, _, value = (part.strip() for part in pair.rpartition("="))
        if not (key and value):
            raise labelaudit.UserError(f"{flag} {pair!r} is not of the form {form}. Write it so.")
        pairs[key] = value
    return pairs
