"""`status` and `export`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from labelaudit.cli.console import StudyPath, next_step, opened, say_table
from labelaudit.cli.options import FormatOption, option

TableName = Literal[
    "answers",
    "thinking",
    "verdicts",
    "draw-verdicts",
    "scores",
    "sample",
    "labels",
    "notes",
    "history",
    "replaced",
    "set-aside",
    "mistakes",
]


def status(path: StudyPath, form: FormatOption = "text") -> None:
    """Show where the study stands."""
    from labelaudit.status import study_status

    with opened(path) as study:
        state = study_status(study)
    if form == "json":
        typer.echo(json.dumps({"study": state.facts}, indent=2))
    else:
        say_table(state.lines)
    next_step(*state.next_command)


def export(
    path: StudyPath,
    table: Annotated[TableName, typer.Argument(metavar="TABLE")],
    output: Annotated[
        Path | None, option("A .csv, .jsonl, .parquet or .xlsx file.", "--output", "-o")
    ] = None,
    history: Annotated[
        bool, option("With labels: every edit, skip and retraction too.", "--history")
    ] = False,
    with_sealed: Annotated[
        bool,
        option(
            "Take in the labels of a sealed holdout, which opens it for good.",
            "--with-sealed/--without-sealed",
        ),
    ] = False,
    labeler: Annotated[str | None, option("With mistakes: whose; else every labeler's.")] = None,
) -> None:
    """Write answers, verdicts, scores, sample, labels or other records, by default as CSV."""
    from study.exporting import export_table
    from study.files.writing import as_csv, save_table

    name = "history" if history and table == "labels" else table
    # A file that cannot be written leaves the holdout sealed.
    with opened(path) as study, study.transaction() if with_sealed else nullcontext():
        rows = export_table(study, name, with_sealed=with_sealed, labeler=labeler)
        if output is not None:
            save_table(rows, output)
    if output is None:
        typer.echo(as_csv(rows), nl=False)
    else:
        typer.echo(f"Wrote {len(rows):,} rows to {output}.", err=True)
