"""Confidence targets: the prompt says how sure the model must be, and what an error costs."""

from collections.abc import Sequence

from pipeline.experiments.setup import Setup
from study import UserError

_STATEMENT = (
    "Give an answer only if its chance of being right is above {percent:g}%. Otherwise reply "
    '"I don\'t know". A right answer earns 1 point, "I don\'t know" earns 0, and a wrong answer '
    "loses {penalty:.3g}."
)


def confidence(
    setup: Setup,
    *,
    targets: Sequence[float] = (0.5, 0.75, 0.9),
    draws: int = 0,
    max_tokens: int | None = None,
) -> None:
    """Ask as the system was asked, with each target added to the instruction."""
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
