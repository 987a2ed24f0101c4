"""The options that commands in several modules declare alike."""

from pathlib import Path
from typing import Annotated, Literal

import typer

AnnotatorsOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME,..", help="Who labels: names, or how many. A new study gets three."),
]
GuidelinesOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The study's own guidelines, in Markdown.")
]
FormatOption = Annotated[Literal["text", "json"], typer.Option("--format", help="How to print.")]
MapOption = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="VALUE=MEANING,..", help="Such as yes=correct,no=incorrect."),
]
SheetOption = Annotated[str | None, typer.Option(help="The workbook's sheet.")]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")
]
EncodingOption = Annotated[
    str | None, typer.Option(help="The file's encoding, such as cp1251 or shift_jis.")
]


def split(options: list[str] | None) -> list[str]:
    """The items of an option that takes a comma-separated list, and may be repeated."""
    return [item.strip() for each in options or () for item in each.split(",") if item.strip()]
