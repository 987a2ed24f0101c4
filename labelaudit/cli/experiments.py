"""The `experiment` command."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from labelaudit.cli.console import StudyPath, next_step, say

app = typer.Typer()
Number = TypeVar("Number", int, float)


def _for(experiments: str, text: str, metavar: str | None = None) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        help=text, metavar=metavar, rich_help_panel=experiments, show_default=False
    )
    return option


_ASKING, _MACHINE = "verbosity, perturbation and confidence", "Judge and machine"


@app.command()
def experiment(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME", help="repetition, verbosity, perturbation, confidence or validity."
        ),
    ],
    path: StudyPath,
    system: Annotated[
        str | None, typer.Option(help="The system to vary, if there are several.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(help="Only its first answers; for validity, the items a family (100)."),
    ] = None,
    in_frame: Annotated[
        bool, typer.Option("--in-frame", help="Let the variants be sampled for annotators.")
    ] = False,
    copies: Annotated[str | None, _for("repetition", "Copies to append; 1,2,4.", "N,..")] = None,
    rewrites: Annotated[
        Path | None, _for("perturbation", "Read rewrites and contexts from here.", "FILE")
    ] = None,
    rewriter: Annotated[
        str | None, _for("perturbation", "Who writes them; else the system's model.", "MODEL")
    ] = None,
    rewriter_base_url: Annotated[str | None, _for("perturbation", "Its server.", "URL")] = None,
    rewriter_api_key_env: Annotated[str | None, _for("perturbation", "Its key's variable.")] = None,
    targets: Annotated[str | None, _for("confidence", "The targets; 0.5,0.75,0.9.", "T,..")] = None,
    errors: Annotated[int | None, _for("validity", "Wrong responses an item; 9.")] = None,
    seed: Annotated[int | None, _for("validity", "Seeds the items; 0.")] = None,
    draws: Annotated[
        int | None, _for(_ASKING, "Draws, for the detectors that need them; 0.")
    ] = None,
    max_tokens: Annotated[int | None, _for(_ASKING, "Another token limit.")] = None,
    judge: Annotated[
        str | None, _for(_MACHINE, "local, openai:MODEL, a stored judge or none; else the study's.")
    ] = None,
    judge_base_url: Annotated[
        str | None, _for(_MACHINE, "Its server; else --base-url.", "URL")
    ] = None,
    judge_api_key_env: Annotated[str | None, _for(_MACHINE, "Its key's variable.")] = None,
    base_url: Annotated[
        str | None, _for(_MACHINE, "The server of the system's model.", "URL")
    ] = None,
    api_key_env: Annotated[str, _for(_MACHINE, "Its key's variable.")] = "OPENAI_API_KEY",
    device: Annotated[
        str | None, _for(_MACHINE, "cpu, cuda, cuda:N or mps; else the best there.")
    ] = None,
    dtype: Annotated[
        str | None, _for(_MACHINE, "float32, bfloat16 or float16; else by device.")
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(help="Questions a batch.", min=1, rich_help_panel=_MACHINE)
    ] = None,
) -> None:
    """Vary a system's answers or prompt, and add the experiment's table to the report."""
    from backends.generation import Runtime
    from pipeline.experiments import JudgeChoice, run_experiment
    from study import Study

    with Study.open(path) as study:
        ran = run_experiment(
            study,
            name,
            system=system,
            limit=limit,
            judge=JudgeChoice(judge, judge_base_url, judge_api_key_env),
            in_frame=in_frame,
            runtime=Runtime(device, dtype, batch_size, base_url=base_url, key_variable=api_key_env),
            copies=_numbers("--copies", copies, int),
            rewrites=rewrites,
            rewriter=rewriter,
            rewriter_base_url=rewriter_base_url,
            rewriter_api_key_env=rewriter_api_key_env,
            targets=_numbers("--targets", targets, float),
            errors=errors,
            seed=seed,
            draws=draws,
            max_tokens=max_tokens,
        )
    for variant, (stored, new) in ran.variants.items():
        say(f"{variant}: {new:,} new answers, {stored - new:,} stored before")
    next_step("report", path, "--tables", f"experiment_{name}")


def _numbers(flag: str, listed: str | None, read: Callable[[str], Number]) -> list[Number] | None:
    from study import UserError

    try:
        return None if listed is None else [read(part) for part in listed.split(",")]
    except ValueError:
        raise UserError(f"{flag} takes numbers with commas between, not '{listed}'.") from None
