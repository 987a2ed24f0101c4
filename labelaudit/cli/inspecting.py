"""`status`, `export` and `dashboard`, which look at a study."""

import json
import os
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Literal

import typer

import labelaudit
from labelaudit.cli import options
from labelaudit.cli.console import count, next_step, opened, say_table
from labelaudit.cli.options import FORMAT, PrintAs, StudyPath, argument, flags_of, option, switch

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
    "uncertain",
]
_of_report = partial(options.in_panel, "With uncertain, as for report")


def status(path: StudyPath, form: PrintAs = FORMAT) -> None:
    """Show where the study stands."""
    from labelaudit.status import Status

    with opened(path) as study:
        state = Status(study)
        stages, step = list(state.stages()), state.next_command()
    if form == "json":
        typer.echo(json.dumps({"study": state.facts}, indent=2))
    else:
        say_table(stages)
    next_step(*step)


def _routing_flags(
    max_error: float | None = _of_report("The error that the judge is allowed."),
    criterion: str | None = _of_report("Only this criterion.", metavar="NAME"),
    level: Literal["unit", "answer"] | None = _of_report("Whether it takes units or answers."),
    group: str | None = _of_report("Only this group.", metavar="NAME"),
    source: options.SourceName | None = _of_report("Whose labels count."),
    refusals: options.RefusalPolicy | None = _of_report("How a refusal counts."),
    describe: Literal["questions", "answers"] | None = _of_report("What intervals hold for."),
    untuned: options.Words = _of_report("A late labeler that no label shaped.", metavar="NAME"),
) -> dict[str, Any]:
    """Those that are given, of the report's flags that bear on what a judge can take alone."""
    return {name: value for name, value in locals().items() if value not in (None, [])}


def export(
    path: StudyPath,
    table: TableName = argument("TABLE"),
    output: Path | None = option("A .csv, .jsonl, .parquet or .xlsx file.", "--output", "-o"),
    history: bool = switch("With labels: every edit, skip and retraction too.", "--history"),
    with_sealed: bool = switch(
        "Take in the labels of a sealed holdout, which opens it for good.",
        "--with-sealed/--without-sealed",
    ),
    labeler: str | None = option("With mistakes or uncertain: whose."),
    routing: dict[str, Any] = flags_of(_routing_flags),
) -> None:
    """Write answers, verdicts, scores, sample, labels or other records, by default as CSV."""
    from study.exporting import export_table
    from study.files.writing import as_csv, save_table

    name = "history" if history and table == "labels" else table
    if (table == "uncertain") != ("max_error" in routing):
        raise labelaudit.UserError("The table uncertain and --max-error E go together.")
    if routing and table != "uncertain":
        raise labelaudit.UserError(f"--{min(routing)} goes only with the table uncertain.")
    # A file that cannot be written leaves the holdout sealed.
    with opened(path) as study, study.transaction() if with_sealed else nullcontext():
        if table == "uncertain":
            from analysis.conclusions.routing import uncertain_answers

            rows = uncertain_answers(study, labeler, **routing)
        else:
            rows = export_table(study, name, with_sealed=with_sealed, labeler=labeler)
        if output is not None:
            save_table(rows, output)
    if output is None:
        typer.echo(as_csv(rows), nl=False)
    else:
        typer.echo(f"Wrote {count(len(rows), 'row')} to {output}.", err=True)


def dashboard(
    path: Path | None = argument(
        "[STUDY]", "The study's folder; else choose in the browser.", default=None
    ),
    port: int | None = option("By default the first free one from 8501.", min=1, max=65535),
) -> None:
    """Explore a study in the browser, on this machine only. Ctrl-C stops it."""
    from analysis.dashboard.launch import command_line

    words = command_line(path, port)
    # Becoming Streamlit leaves no child behind when this process is ended.
    os.execv(words[0], words)
