"""Repetition: an answer said again gains no facts, so its label should stay as it was."""

from collections.abc import Sequence

from backends.workers import batches
from pipeline.experiments.setup import Setup
from pipeline.generation.stage import generation_record
from study import Answer, System, UserError, log
from study.progress import progress

_ANSWERS_PER_COMMIT = 16
_MOST_COPIES = 100


def repetition(setup: Setup, *, copies: Sequence[int] = (1, 2, 4)) -> None:
    """Append each answer's sentences so many times, and run the model over the result."""
    if not copies or not all(1 <= each <= _MOST_COPIES for each in copies):
        raise UserError(f"--copies takes numbers from 1 to {_MOST_COPIES}, as in 1,2,4.")
    rescoring = setup.can_measure
    if not rescoring:
        log.info("%s has no local model, so the repeated text is not rescored.", setup.system)
    for number in dict.fromkeys(copies):
        name = setup.variant(f"repeated-{number}", copies=number)
        stored = set(setup.study.answers.ids(name))
        missing = [each for each in setup.answers if f"{name}:{each.id}" not in stored]
        with progress(f"Writing {name}", len(missing)) as advance:
            for batch in batches(missing, _ANSWERS_PER_COMMIT):
                _store(setup, name, number, batch, rescoring)
                advance(len(batch))


def repeated(text: str, copies: int) -> str:
    """
    >>> repeated("Paris", 2), repeated("It is Paris.", 1), repeated("", 4)
    ('Paris. Paris. Paris', 'It is Paris. It is Paris.', '')
    """
    text = text.strip()
    joint = " " if text.rstrip("\"')\u201d").endswith((".", "!", "?", "\u3002")) else ". "
    return joint.join([text] * (copies + 1)) if text else ""


def _store(setup: Setup, name: str, copies: int, batch: Sequence[Answer], rescoring: bool) -> None:
    answers = [
        Answer(f"{name}:{each.id}", each.question, repeated(each.text, copies), name, False)
        for each in batch
    ]
    generations = []
    if rescoring:
        requests = [setup.settings.request(each.question) for each in answers]
        measured = setup.generator().measure(requests, [each.text for each in answers])
        generations = [generation_record(a.id, m) for a, m in zip(answers, measured, strict=True)]
    study = setup.study
    system = System(name, None, None, None, setup.system, setup.experiment, {"copies": copies})
    with study.transaction():
        study.answers.add_system(system)
        study.answers.add(answers)
        study.generations.add(generations)
