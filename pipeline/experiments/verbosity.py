"""Verbosity: the same questions under instructions that ask for ever longer answers."""

from dataclasses import replace

from pipeline.experiments.setup import Setup
from pipeline.generation.prompts import STYLES


def verbosity(setup: Setup, *, draws: int = 0, max_tokens: int | None = None) -> None:
    """Ask in each style. The system's examples are left out, since they would set the length."""
    for style in STYLES:
        settings = setup.settings.with_style(style)
        settings = replace(settings, prompt=replace(settings.prompt, examples=()))
        limit = None if max_tokens is None else min(max_tokens, settings.sampling.max_tokens)
        settings = setup.varied(draws, limit, settings)
        setup.generate(setup.variant(style, settings), setup.questions, settings)
