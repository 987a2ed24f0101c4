"""The report command, shared with `python -m analysis.report` so that the two cannot differ."""

import typer

from analysis.report import report

app = typer.Typer()
app.command()(report)
