"""`python -m analysis.report STUDY`, which is also the command `labelaudit report`.

The CLI mounts this command, so nothing heavy is imported until it runs.
"""

import sys
from dataclasses import fields
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Literal

import typer

from analysis.render.flags import HOLD_FOR, StudyPath, Words, flags_of, option, switch

if TYPE_CHECKING:
    from analysis.audit import Audit
    from analysis.evidence import StudyData

_choice = partial(option, rich_help_panel="What the figures rest on")


def report_flags(
    format: Literal["text", "markdown", "latex", "csv", "json", "html", "svg", "pdf"] = option(
        "How to print it; svg and pdf give one chart.", default="text"
    ),
    tables: str | None = option(
        "Tables in full, separated by commas; or all; or default.", metavar="NAMES"
    ),
    chart: str | None = option("The chart to draw, for svg and pdf.", metavar="NAME"),
    of: Words = option("The chart's labeler, metric or the like; repeatable.", metavar="CHOICE"),
    methods: bool = switch("Add the methods paragraph to the text format.", "--methods"),
    unweighted: bool = switch(
        "Add the unweighted and census figures to the default.", "--unweighted"
    ),
    require: Words = option(
        "Exit 1 unless the evidence is fit and the whole interval passes, as in "
        "'gpt4.kappa>=0.6'; repeatable.",
        metavar="TEST",
    ),
    describe: Literal["questions", "answers"] = _choice(HOLD_FOR, default="questions"),
    refusals: Literal["hallucination", "not-hallucination", "exclude"] = _choice(
        "How a refusal counts.", default="hallucination"
    ),
    source: Literal["human", "model", "simulated"] | None = _choice(
        "Whose labels count; by default people's, if there are any."
    ),
    group: str = _choice(
        "Only this system, dataset, length band or other group.", default="all", metavar="NAME"
    ),
    epsilon: float = _choice(
        "The alt-test's allowance: 0.2 for experts, 0.1 for a crowd.", default=0.15
    ),
    rewards: Words = _choice(
        "A further rule for abstention_scores, such as 1,0,-2; repeatable.",
        "--reward",
        metavar="CORRECT,ABSTAINED,WRONG",
    ),
    criterion: str | None = _choice("Only this criterion of the task.", metavar="NAME"),
    level: Literal["unit", "answer"] | None = _choice("Only the figures of units, or of answers."),
    price: Words = option(
        "What a million of a judge's prompt and reply tokens cost; repeatable.",
        metavar="NAME=IN,OUT",
    ),
    family: Words = option(
        "The systems that a judge may favour as its own; repeatable.", metavar="JUDGE=SYSTEM,.."
    ),
    max_error: float | None = option("Say what share the judge can take with this error."),
    untuned: Words = _choice(
        "Judge this late labeler on all labels: they did not shape it.", metavar="NAME"
    ),
) -> dict[str, Any]:
    """The flags by name. Those that are fields of `Options` reach it by that name."""
    return {name: tuple(x) if isinstance(x, list) else x for name, x in locals().items()}


def report(path: StudyPath, flags: dict[str, Any] = flags_of(report_flags)) -> None:
    """Print the conclusion, the findings and the tables."""
    from analysis.evidence import StudyData
    from study import Study

    with Study.open(path) as study:
        data = StudyData.read(study)
    met, audit = print_report(data, flags)
    if not met:
        raise typer.Exit(1)
    if not flags["require"] and audit.summary["basis"] != "none":
        typer.echo(f"Next: labelaudit dashboard {data.quoted}", err=True)


def print_report(data: "StudyData", flags: dict[str, Any]) -> tuple[bool, "Audit"]:
    """Print what `report_flags` ask for. Returns whether every test is met, and the audit."""
    from analysis.audit import Audit
    from analysis.conclusions import Requirement
    from analysis.evidence import Options
    from analysis.prose import reasons
    from analysis.render.formats import render
    from analysis.render.terminal import printable
    from study import UserError

    chosen = (each.name for each in fields(Options) if flags.get(each.name) is not None)
    audit = Audit(data, Options(**{name: flags[name] for name in chosen}))
    requirements = [Requirement.parse(text, audit) for text in flags["require"] or ()]
    format, tables, chart, of = (flags[name] for name in ("format", "tables", "chart", "of"))
    if format in ("svg", "pdf"):
        from analysis.render.pictures import chart_file

        if format == "pdf" and sys.stdout.isatty():
            raise UserError("Send the PDF to a file, as in `> chart.pdf`.")
        typer.echo(chart_file(audit, format, chart or tables, of or ()), nl=False)
    elif chart or of:
        raise UserError("--chart and --of go with --format svg or --format pdf.")
    else:
        page = render(audit, format, tables, methods=flags["methods"])
        # A file gets bytes, so that neither the locale nor the platform's line ending changes them.
        typer.echo(page if sys.stdout.isatty() else page.encode(), nl=False)
    if format == "csv":
        for warning in audit.warnings:
            typer.echo(f"Warning: {printable(warning)}", err=True)
    rulings = [requirement.check(audit) for requirement in requirements]
    for ruling in rulings:
        typer.echo(printable(reasons.ruling(ruling, audit)), err=True)
    return all(ruling.met for ruling in rulings), audit


def main() -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

    @app.command()
    @flags_of
    @wraps(report)
    def run(**options: Any) -> None:
        from analysis.render.terminal import command
        from study import UserError

        with command(UserError):
            report(**options)

    app(prog_name="python -m analysis.report")


if __name__ == "__main__":
    main()
