"""`dashboard`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from labelaudit.cli.options import option


def dashboard(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[STUDY]", help="The study's folder; else choose in the browser."),
    ] = None,
    port: Annotated[
        int | None, option("By default the first free one from 8501.", min=1, max=65535)
    ] = None,
) -> None:
    """Explore a study in the browser, on this machine only. Ctrl-C stops it."""
    from analysis.dashboard.launch import command_line

    words = command_line(path, port)
    # Becoming Streamlit leaves no child behind when this process is ended.
    os.execv(words[0], words)
