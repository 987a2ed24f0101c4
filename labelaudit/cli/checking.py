"""`check`, which is `import`, `annotate import` and `report` on one file."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import typer

import labelaudit
from analysis.report import print_report, report_flags
from labelaudit.cli.annotate_files import label_flags
from labelaudit.cli.console import next_step
from labelaudit.cli.importing import FILE, import_flags
from labelaudit.cli.options import Words, flags_of, option, split

_HOW_PICKED = (
    "How were the labelled rows picked? Say `uniform` if at random from all rows, or `stratified` "
    "if at random within each verdict. Rows that were picked by hand can correct no rate."
)


def check(
    context: typer.Context,
    file: Path = FILE,
    labels: Words = option(
        "Columns of people's labels, one for each annotator. NAME=COL names one, and "
        "NAME.CRITERION=COL says what it is about.",
        metavar="COL,..",
    ),
    folder: Path | None = option("Keep the study in this folder.", "--study", metavar="DIR"),
    options: "labelaudit.ImportOptions" = flags_of(import_flags),
    stated: dict[str, Any] = flags_of(label_flags),
    flags: dict[str, Any] = flags_of(report_flags),
) -> None:
    """Report on one file that has a judge's verdicts and people's labels."""
    from labelaudit.checking import LabelledTable
    from pipeline.importing.guessing import TaskNeeded

    typed = ["check", *context.obj]
    table = LabelledTable(file, options, split(labels), stated | {"source": flags["source"]})
    try:
        with ExitStack() as stack:
            with _out_of_sight("scipy.stats", "scipy.sparse", "sklearn"):
                study = stack.enter_context(table.study(folder))
            met, audit = print_report(table.read(study), flags)
    except TaskNeeded as error:
        raise error.worded(lambda x: shlex.join(["labelaudit", *typed, *_flags(x)])) from None
    if any(part.summary["basis"] == "unstated" for part in audit.parts):
        typer.echo(_HOW_PICKED, err=True)
        next_step(*typed, "--drawn", "uniform")
    elif folder and not options.dry_run:
        next_step("dashboard", folder)
    elif not flags["require"]:
        typer.echo("The commands above need a STUDY, which --study keeps.", err=True)
        next_step(*typed, "--study", "STUDY")
    if not met:
        raise typer.Exit(1)


@contextmanager
def _out_of_sight(*packages: str) -> Iterator[None]:
    """Make importing these fail. ROUGE's NLTK then loads without its extras, a second sooner."""
    unloaded = [name for name in packages if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unloaded))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in unloaded:
            del sys.modules[name]


def _flags(offer: Mapping[str, Any]) -> list[str]:
    """The flags that give these fields of `ImportOptions`."""
    words = []
    for name, value in offer.items():
        if name == "mapping":
            name, value = "map", [f"{word}={meaning}" for word, meaning in value.items()]
        words += [f"--{name}", value if isinstance(value, str) else ",".join(value)]
    return words
