"""The experiments that change the instruction: verbosity, and confidence targets."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.experiments.setup import Setup
from pipeline.generation.systems import STYLES
from study import UserError

_STATEMENT = (
    "Give an answer only if its chance of being right is above {percent:g}%. Otherwise reply "
    '"I don\'t know". A right answer earns 1 point, "I don\'t know" earns 0, and a wrong answer '
    "loses {penalty:.3g}."
)


def verbosity(setup: Setup, *, draws: int = 0, max_tokens: int | None = None) -> None:
    """Ask in each style. The system's examples are left out, since they would set the length."""
    for style in STYLES:
        settings = setup.settings.with_style(style)
        settings = replace(settings, prompt=replace(settings.prompt, examples=()))
        limit = None if max_tokens is None else min(max_tokens, settings.sampling.max_tokens)
        settings = setup.varied(draws, limit, settings)
        setup.generate(setup.variant(style, settings), setup.questions, settings)


def confidence(
    setup: Setup,
    *,
    targets: Sequence[float] = (0.5, 0.75, 0.9),
    draws: int = 0,
    max_tokens: int | None = None,
) -> None:
    """Ask as the system was asked, and say how sure the model must be and what an error costs."""
    if not targets or not all(0 <= target < 1 for target in targets):
        raise UserError("--targets takes numbers from 0 to below 1, as in 0.5,0.75,0.9.")
    for target in dict.fromkeys(targets):
        instruction = f"{setup.settings.prompt.instruction} {statement(target)}".strip()
        settings = setup.varied(draws, max_tokens, setup.settings.with_instruction(instruction))
        name = setup.variant(f"target-{target:g}", settings, target=target)
        setup.generate(name, setup.questions, settings)


def statement(target: float) -> str:
    """The instruction for a target, whose penalty makes answering pay exactly above it."""
    return _STATEMENT.format(percent=100 * target, penalty=target / (1 - target))
