"""The experiments with one plain change: repetition, verbosity, and confidence targets."""

from collections.abc import Sequence
from dataclasses import replace

from backends.workers import batches
from pipeline.experiments.setup import Setup
from pipeline.generation.stage import generation_record
from pipeline.generation.systems import STYLES, Prompt
from pipeline.rewording import repeated
from study import Answer, System, UserError, log
from study.progress import progress

_ANSWERS_PER_COMMIT = 16
_MOST_COPIES = 100
_STATEMENT = (
    "Give an answer only if its chance of being right is above {percent:g}%. Otherwise reply "
    '"I don\'t know". A right answer earns 1 point, "I don\'t know" earns 0, and a wrong answer '
    "loses {penalty:.3g}."
)


def repetition(setup: Setup, *, copies: Sequence[int] = (1, 2, 4)) -> None:
    """Say each answer again so many times. That adds no fact, so its label should stay."""
    if not copies or not all(1 <= each <= _MOST_COPIES for each in copies):
        raise UserError(f"--copies takes numbers from 1 to {_MOST_COPIES}, as in 1,2,4.")
    if not setup.can_measure:
        log.info("%s has no local model, so the repeated text is not rescored.", setup.system)
    for number in dict.fromkeys(copies):
        name = setup.variant(f"repeated-{number}", copies=number)
        stored = set(setup.study.answers.ids(name))
        missing = [each for each in setup.answers if f"{name}:{each.id}" not in stored]
        with progress(f"Writing {name}", len(missing)) as advance:
            for batch in batches(missing, _ANSWERS_PER_COMMIT):
                _store(setup, name, number, batch)
                advance(len(batch))


def _store(setup: Setup, name: str, copies: int, batch: Sequence[Answer]) -> None:
    answers = [
        Answer(f"{name}:{each.id}", each.question, repeated(each.text, copies), name, False)
        for each in batch
    ]
    generations = []
    if setup.can_measure:
        requests = [setup.settings.request(each.question) for each in answers]
        measured = setup.generator().measure(requests, [each.text for each in answers])
        generations = [generation_record(a.id, m) for a, m in zip(answers, measured, strict=True)]
    study = setup.study
    system = System(name, None, None, None, setup.system, setup.experiment, {"copies": copies})
    with study.transaction():
        study.answers.add_system(system)
        study.answers.add(answers)
        study.generations.add(generations)


def verbosity(setup: Setup, *, draws: int = 0, max_tokens: int | None = None) -> None:
    """Ask in each style. The system's examples are left out, since they would set the length."""
    for name, style in STYLES.items():
        settings = replace(setup.settings, style=name, prompt=Prompt(style.instruction))
        limit = style.max_tokens if max_tokens is None else min(max_tokens, style.max_tokens)
        settings = setup.varied(draws, limit, settings.with_sampling(single_line=style.single_line))
        setup.generate(setup.variant(name, settings), setup.questions, settings)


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
        # The penalty makes answering pay exactly above the target.
        statement = _STATEMENT.format(percent=100 * target, penalty=target / (1 - target))
        instruction = f"{setup.settings.prompt.instruction} {statement}".strip()
        settings = setup.varied(draws, max_tokens, setup.settings.with_instruction(instruction))
        name = setup.variant(f"target-{target:g}", settings, target=target)
        setup.generate(name, setup.questions, settings)
