"""`status` and `export`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from labelaudit.cli.console import StudyPath, next_step, opened, say_table
from labelaudit.cli.options import FormatOption

app = typer.Typer()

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


@app.command()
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


@app.command()
def export(
    path: StudyPath,
    table: Annotated[TableName, typer.Argument(metavar="TABLE")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .jsonl, .parquet or .xlsx file.")
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="With labels: every edit, skip and retraction too.")
    ] = False,
    without_sealed: Annotated[
        bool, typer.Option("--without-sealed", help="Leave out the labels of a sealed holdout.")
    ] = False,
    labeler: Annotated[
        str | None, typer.Option(help="With mistakes: whose; else every labeler's.")
    ] = None,
) -> None:
    """Write answers, verdicts, scores, sample, labels or other records, by default as CSV."""
    from study.exporting import export_table
    from study.files.writing import as_csv, save_table

    name = "history" if history and table == "labels" else table
    with opened(path) as study:
        rows = export_table(study, name, sealed=not without_sealed, labeler=labeler)
    if output is None:
        typer.echo(as_csv(rows), nl=False)
    else:
        save_table(rows, output)
        typer.echo(f"Wrote {len(rows):,} rows to {output}.", err=True)
