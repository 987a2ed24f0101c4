"""The `experiment` command."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer

from labelaudit.cli import options
from labelaudit.cli.console import count, next_step, opened, say
from labelaudit.cli.options import StudyPath, argument, flags_but, in_panel, option, switch

_rewriting = partial(in_panel, "perturbation")
_asking = partial(in_panel, "verbosity, perturbation and confidence")


def experiment(
    context: typer.Context,
    *,
    name: str = argument("NAME", "repetition, verbosity, perturbation, confidence or validity."),
    path: StudyPath,
    system: str | None = option("The system to vary, if there are several."),
    limit: int | None = option("Only its first answers; for validity, the items a family (100)."),
    in_frame: bool = switch("Let the variants be sampled for annotators.", "--in-frame"),
    copies: str | None = in_panel("repetition", "Copies to append; 1,2,4."),
    rewrites: Path | None = _rewriting("A file of rewrites and contexts."),
    rewriter: str | None = _rewriting("The model to write them; else the system's."),
    rewriter_base_url: str | None = _rewriting("Its server.", metavar="URL"),
    rewriter_api_key_env: str | None = _rewriting("Its key's variable."),
    targets: str | None = in_panel("confidence", "The targets; 0.5,0.75,0.9."),
    errors: int | None = in_panel("validity", "Wrong responses an item; 9."),
    seed: int | None = in_panel("validity", "Seeds the items; 0."),
    draws: int | None = _asking("Draws, for the detectors that need them; 0."),
    max_tokens: int | None = _asking("Another token limit."),
    judge: str | None = option("local, openai:MODEL, a stored judge or none; else the study's."),
    judge_base_url: str | None = options.JUDGE_BASE_URL,
    judge_api_key_env: str | None = options.JUDGE_KEY_VARIABLE,
    base_url: str | None = options.BASE_URL,
    api_key_env: str = options.machine("The key's variable.", default="OPENAI_API_KEY"),
    device: str | None = options.DEVICE,
    dtype: str | None = options.DTYPE,
    batch_size: int | None = options.BATCH_SIZE,
) -> None:
    """Vary a system's answers or prompt, and add the experiment's table to the report."""
    from pipeline.experiments.stage import run_experiment

    flags = flags_but(context, "base_url", "api_key_env", "device", "dtype", "batch_size")
    flags["copies"] = _numbers("--copies", copies, int)
    flags["targets"] = _numbers("--targets", targets, float)
    flags["rewrites"] = rewrites
    with opened(path) as study:
        variants = run_experiment(study, runtime=options.runtime_from(context.params), **flags)
    for variant, (stored, new) in variants.items():
        say(f"{variant}: {count(new, 'new answer')}, {stored - new:,} stored before")
    next_step("report", path, "--tables", f"experiment_{name}")


def _numbers(flag: str, listed: str | None, read: Callable[[str], float]) -> list[float] | None:
    from study import UserError

    try:
        return None if listed is None else [read(part) for part in listed.split(",")]
    except ValueError:
        raise UserError(f"{flag} takes numbers with commas between, not '{listed}'.") from None
