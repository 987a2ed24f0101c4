"""`annotate`: run a round in Label Studio."""

import json
import math
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import typer

import annotate
import labelaudit
from labelaudit.cli import annotate_team, options
from labelaudit.cli.console import count, next_step, opened, say, say_table
from labelaudit.cli.options import GUIDELINES, StudyPath, Words, flags_but, option, split, switch

if TYPE_CHECKING:
    import pandas as pd

    from study.team.pace import Progress


_LATEST_NOTES = 10
PULL = option("Pull new labels first.", "--pull/--no-pull", default=True)


def up(
    context: typer.Context,
    path: StudyPath,
    annotators: Words = options.ANNOTATORS,
    n: int | None = option("Draw a sample of so many answers, if there is none.", "--n", min=1),
    host: str | None = option("Listen here instead of on 127.0.0.1; 0.0.0.0 is everywhere."),
    port: int | None = option("By default the last one, or any free one.", min=1, max=65535),
    public_url: str | None = option("The address that annotators open.", metavar="URL"),
    guidelines: Path | None = GUIDELINES,
    new_server: bool = switch("Start afresh if the server's folder is lost.", "--new-server"),
) -> None:
    """Start Label Studio, push the sample, and print each annotator's login and link."""
    flags, names = flags_but(context, "annotators", "guidelines"), split(annotators) or None
    with opened(path) as study:
        _show_round(study, labelaudit.annotate.up(study, names, guidelines=guidelines, **flags))


def connect(
    path: StudyPath,
    url: str = option("Your Label Studio's address.", default=...),
    token: str = option(
        "A personal access token or a legacy token. Asked for if not given.",
        default=...,
        envvar="LABEL_STUDIO_API_KEY",
        prompt=True,
        hide_input=True,
    ),
    annotators: Words = option("Who labels, by their accounts there.", metavar="NAME=EMAIL,.."),
    guidelines: Path | None = GUIDELINES,
) -> None:
    """Use your own Label Studio instead of the managed one, and push the sample to it."""
    with opened(path) as study:
        logins = annotate.connect(study, url, token, split(annotators), guidelines=guidelines)
        _show_round(study, logins)


def push(path: StudyPath, guidelines: Path | None = GUIDELINES) -> None:
    """Give each annotator's project the sampled answers that it lacks."""
    with opened(path) as study:
        for each in annotate.push(study, guidelines=guidelines):
            say(f"{each.name}: {each.added:,} added, {each.outstanding:,} to label at {each.link}")
    next_step("annotate", "status", path)


def pull(path: StudyPath) -> None:
    """Store new labels, edits, skips and retractions in the study."""
    with opened(path) as study:
        _show_pulled(annotate.pull(study))
    next_step("report", path)


def status(path: StudyPath, pull: bool = PULL, form: options.PrintAs = options.FORMAT) -> None:
    """Show each annotator's progress, pace and notes."""
    from study import log
    from study.exporting import unsealed_notes
    from study.pulls import waiting_notice
    from study.team.pace import progress

    with opened(path) as study:
        if pull:
            annotate.pull_if_possible(study)
        if notice := waiting_notice(study):
            log.warning(notice)
        rows, notes = progress(study), unsealed_notes(study)
        served, labels = annotate.has_server(study), study.labels.current()
        unlabelled = set(study.task.names) - set(labels["criterion"])
    if form == "json":
        records = list(map(asdict, rows))
        for record in records:
            theirs = notes[notes["annotator"] == record["annotator"]]
            record["notes"] = theirs[["id", "note"]].to_dict("records")
        typer.echo(json.dumps(records, indent=2))
    elif rows:
        _show_progress(rows)
        _show_notes(path, notes)
    else:
        say("This study has no annotators yet.")
    left = any(row.left for row in rows)
    if not rows or (not served and (left or unlabelled)):
        next_step("annotate", "up", path)
    elif unlabelled and len(labels):
        next_step("annotate", "push", path)
    elif left or len(rows) == 1 or any(row.role == "adjudicator" for row in rows):
        next_step("report", path)
    else:
        next_step("annotate", "adjudicate", path)


def down(path: StudyPath, pull: bool = PULL) -> None:
    """Pull, then stop the Label Studio that `up` started."""
    with opened(path) as study:
        was_running = annotate.has_server(study)
        _show_pulled(annotate.down(study, pull=pull))
        if was_running:
            own = annotate.has_server(study)
            say("Your own Label Studio is left running." if own else "Label Studio has stopped.")
    next_step("report", path)


def disconnect(path: StudyPath, pull: bool = PULL) -> None:
    """Pull, then forget your own Label Studio and its token."""
    with opened(path) as study:
        _show_pulled(annotate.disconnect(study, pull=pull))
    next_step("report", path)


def _show_pulled(pulled: "annotate.Pulled | None") -> None:
    if pulled is not None:
        say(
            f"Pulled {count(pulled.new, 'new label')}, {count(pulled.edited, 'edit')}, "
            f"{count(pulled.skipped, 'skip')} and {count(pulled.retracted, 'retraction')}; "
            f"{pulled.set_aside:,} set aside."
        )


def _show_round(study: "labelaudit.Study", logins: list["annotate.Login"]) -> None:
    annotate_team.show_logins(logins)
    if study.sample.design():
        next_step("annotate", "status", study.folder)
    else:
        typer.echo("There is no sample yet, so the queues are empty.", err=True)
        next_step("annotate", "up", study.folder, "--n", 100)


def _show_progress(rows: list["Progress"]) -> None:
    lines = [("annotator", "done", "skipped", "left", "median s", "time left", "")]
    for row in rows:
        remarks: list[str] = [x for x in (row.source, row.role) if x not in ("human", "annotator")]
        if not row.active:
            remarks.append("off the team")
        if row.too_fast:
            remarks.append("implausibly fast")
        median = "-" if row.median_seconds is None else f"{row.median_seconds:.1f}"
        left = "-" if row.seconds_left is None else f"{math.ceil(row.seconds_left / 60):,} min"
        counts = (f"{row.done:,}", f"{row.skipped:,}", f"{row.left:,}")
        lines.append((row.annotator, *counts, median, left, ", ".join(remarks)))
    say_table(lines, right=range(1, 6))


def _show_notes(path: Path, notes: "pd.DataFrame") -> None:
    if len(notes):
        command = shlex.join(["labelaudit", "export", str(path), "notes"])
        say(f"\nThe latest notes; `{command}` has all {len(notes):,}:")
    for row in notes.tail(_LATEST_NOTES).itertuples():
        # An annotator's text must not steer the organiser's terminal.
        note = "".join(letter if letter.isprintable() else " " for letter in row.note)
        say(f"  {row.annotator} on {row.id}: {note[:200]}{'...' if len(note) > 200 else ''}")
