"""The `labelaudit` command. Each module here parses arguments, calls one function and prints."""

import gc
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperGroup

from analysis.render.flags import flags_of
from analysis.report import report
from labelaudit.cli import (
    annotate,
    annotate_files,
    annotate_team,
    checking,
    correcting,
    demo,
    experiments,
    importing,
    inspecting,
    labelling,
    running,
    sampling,
    task,
)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        ctx.obj = list(ctx.args)  # As they were typed, for a command that suggests itself.
        if "--help" in ctx.args:
            return super().invoke(ctx)
        from analysis.render.terminal import command
        from backends.errors import BackendError
        from study import UserError

        with command(UserError, BackendError):
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    help="Check an LLM judge against people, with honest intervals. Start with `check`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_annotate = typer.Typer(
    help="Collect people's labels: in Label Studio, on sheets or from files.", no_args_is_help=True
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"labelaudit {version('labelaudit')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def _add(group: typer.Typer, heading: str, *commands: Callable[..., None]) -> None:
    """Make each function a command of its name. The help lists them so, under the heading."""
    for command in commands:
        name = command.__name__.strip("_").replace("_", "-")
        group.command(name, rich_help_panel=heading)(flags_of(command))


_add(app, "Start", checking.check, importing.example, demo.demo)
_add(app, "Bring in answers and verdicts", importing.import_, task.task, labelling.label)
_add(app, "Bring in answers and verdicts", labelling.probe, correcting.retire, correcting.exclude)
_add(app, "Collect people's labels", sampling.plan, sampling.sample, sampling.simulate)
app.add_typer(_annotate, name="annotate", rich_help_panel="Collect people's labels")
_add(app, "Read the results", report, inspecting.dashboard, inspecting.status, inspecting.export)
_add(app, "Generate and detect", running.run, running.generate, running.score)
_add(app, "Generate and detect", experiments.experiment)

_add(_annotate, "In Label Studio", annotate.up, annotate.status, annotate.down, annotate.push)
_add(_annotate, "In Label Studio", annotate.pull, annotate.connect, annotate.disconnect)
_add(_annotate, "In files", annotate_files.sheets, annotate_files.import_, annotate_files.replay)
_add(_annotate, "The team", annotate_team.add, annotate_team.replace, annotate_team.remove)
_add(_annotate, "The team", annotate_team.reset_password, annotate_team.adjudicate)
_add(_annotate, "The team", annotate_files.withdraw)


def main() -> None:
    # By default the collector spends a tenth of a short command walking the libraries just loaded.
    gc.set_threshold(100_000)
    app(prog_name="labelaudit")
