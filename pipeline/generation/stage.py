"""The generate stage: an answer and its draws for each question, stored a batch at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from backends.endpoint.options import ENDPOINT_PREFIX
from backends.generation.choice import open_generator
from backends.generation.protocol import GeneratedText, Generator, Response, Runtime
from backends.workers import in_batches
from judge.thinking import split_text, spoken
from pipeline.generation.systems import SystemSettings, choose_name
from pipeline.run_facts import RunFacts
from study import Answer, Generation, Question, Study, System, UserError, log
from study.progress import progress
from study.thinking import Thought, keep_thoughts

Responses = Sequence[tuple[Question, Response]]


@dataclass(frozen=True)
class Generated:
    """A generation's counts. `failed` has, by reason, the questions that a rerun asks again."""

    system: str
    added: int
    already_stored: int
    truncated: int
    failed: Mapping[str, int]


def answer_id(system: str, question: Question) -> str:
    return f"{system}:{question.dataset}:{question.id}"


def generate_answers(
    study: Study,
    questions: Sequence[Question],
    settings: SystemSettings,
    *,
    name: str | None = None,
    variant_of: str | None = None,
    experiment: str | None = None,
    runtime: Runtime | None = None,
    generator: Generator | None = None,
) -> Generated:
    """Generate and store a system's missing answers.

    A question is asked as its `text` stands, so a variant passes the same question with a
    rewritten text, or with a context put before it. `generator` is the settings' model, for a
    caller that has opened it already.
    """
    study.require_qa("Answers are generated")
    if name is not None and not name.strip():
        raise UserError("The system's name is empty. Give it one, or leave --system out.")
    runtime = runtime or Runtime()
    if runtime.ray and settings.model.startswith(ENDPOINT_PREFIX):
        runtime = replace(runtime, ray=None)  # The server does the work, and the key stays here.
    with study.lock("generate"):
        name = choose_name(study, settings) if name is None else name
        system = replace(settings.system(name), variant_of=variant_of, experiment=experiment)
        # A new system is stored only with its first answers, so that a failure leaves no trace.
        if name in study.answers.systems():
            study.answers.add_system(system)
        questions = _without_examples(questions, settings)
        missing = _missing(study, name, questions)
        runtime = keeping_dtype(study, name, runtime) if missing else runtime
        load = partial(open_generator, settings.model, settings.revision, runtime)
        work = partial(_respond, settings)
        batches = in_batches(load, work, missing, ray=runtime.ray, loaded=generator)
        began = _first_details(study, name)
        failed: Counter[str] = Counter()
        thought = 0
        with progress(f"Generating {name}", len(missing)) as advance, closing(batches):
            for batch in batches:
                answered, thoughts = [], []
                for question, response in batch:
                    if settings.strip_thinking:
                        response, own = _without_thinking(answer_id(name, question), response)
                        thoughts += own
                    if response.error:
                        failed[response.error] += 1
                    else:
                        began = _same_model(name, began, response.details)
                        answered.append((question, response))
                _store(study, system, answered, thoughts)
                advance(len(batch))
                texts = (response.generations[0].text for _, response in answered)
                thought += sum(spoken(text) != text for text in texts)
    if missing and failed.total() == len(questions):
        raise UserError(
            f"{settings.model} answered no question ({next(iter(failed))}). "
            "Check the endpoint, and raise --max-tokens if the model reasons before it answers."
        )
    for reason, count in failed.items():
        log.warning("%d questions got no answer (%s). A rerun asks them again.", count, reason)
    if thought:
        log.warning(
            f"{thought:,} answers of '{name}' hold the model's thinking, which will be graded too. "
            "To take it out, generate them again with --strip-thinking."
        )
    truncated = study.generations.truncated().get(name, 0)
    added = len(missing) - failed.total()
    return Generated(name, added, len(questions) - len(missing), truncated, dict(failed))


def keeping_dtype(study: Study, system: str, runtime: Runtime) -> Runtime:
    """The runtime with the dtype of the system's stored answers, whose scores depend on it."""
    stored = _first_details(study, system).get("dtype")
    if stored and runtime.dtype not in (None, "auto", stored):
        log.warning(
            f"The system '{system}' began in {stored}, and keeps it. "
            f"For {runtime.dtype}, generate another with --system."
        )
    return replace(runtime, dtype=stored or runtime.dtype)


def generation_record(id_: str, made: GeneratedText, draw: int = 0) -> Generation:
    """Turn a generator's output, such as that of `Generator.measure`, into the study's record."""
    logprobs = None if made.logprobs is None else made.logprobs.astype(np.float32)
    return Generation(id_, draw, made.text, made.token_count, logprobs, made.truncated, made.gram)


def _respond(settings: SystemSettings, model: Generator, batch: list[Question]) -> list[Response]:
    return model.generate([settings.request(question) for question in batch], settings.sampling)


def _without_thinking(id_: str, response: Response) -> tuple[Response, list[Thought]]:
    """Split the thinking off a response. Its texts lose their counts, probabilities and states."""
    kept, thoughts = list(response.generations), []
    for draw, each in enumerate(response.generations):
        said, thinking = split_text(each.text)
        if thinking and not said:
            return Response((), error="the reply ended before any answer; raise --max-tokens"), []
        if thinking:
            kept[draw] = GeneratedText(said, None, each.truncated)
            thoughts.append(Thought(id_, f"draw {draw}" if draw else "answer", thinking, said))
    return replace(response, generations=kept, draw_gram=None) if thoughts else response, thoughts


def _without_examples(questions: Sequence[Question], settings: SystemSettings) -> list[Question]:
    kept = [question for question in questions if not settings.prompt.gives_away(question.text)]
    if left_out := len(questions) - len(kept):
        log.warning("Left out %d questions that the prompt shows as examples.", left_out)
    if not kept:
        raise UserError("There is no question to ask. Give questions that are not the examples.")
    return kept


def _missing(study: Study, system: str, questions: Sequence[Question]) -> list[Question]:
    wanted = {answer_id(system, question): question for question in questions}
    if len(wanted) < len(questions):
        [((_, repeated), _)] = Counter((q.dataset, q.id) for q in questions).most_common(1)
        raise UserError(f"Two questions have the id '{repeated}'. Give each an id of its own.")
    for id_, stored in study.answers.get(wanted).items():
        if stored.question != wanted.pop(id_):
            raise UserError(
                f"The system '{system}' has already answered a question with the id "
                f"'{stored.question.id}', but with another text or other references. "
                "Restore the question, or name these questions apart with --dataset."
            )
    return list(wanted.values())


def _first_details(study: Study, system: str) -> Mapping[str, str]:
    """What produced the system's first stored answer."""
    ids = study.answers.ids(system)
    generations = study.generations.of(ids[0]) if ids else []
    return generations[0].details if generations else {}


def _same_model(system: str, began: Mapping[str, str], now: Mapping[str, str]) -> Mapping[str, str]:
    """What produces a system's answers. Refuses another model or dtype than it `began` with."""
    began = {**now, **{key: value for key, value in began.items() if value}}
    changed = {key for key, value in now.items() if value and value != began[key]}
    if "served" in changed:
        raise UserError(
            f"The system '{system}' was generated by {began['served']!r}, but the endpoint now "
            f"serves {now['served']!r}. Serve the same model, or start another system with "
            "--system."
        )
    if "dtype" in changed:
        raise UserError(
            f"The system '{system}' began in {began['dtype']}, but a worker chose {now['dtype']}. "
            f"Run again with --dtype {began['dtype']}."
        )
    return began


def _store(study: Study, system: System, answered: Responses, thoughts: list[Thought]) -> None:
    if not answered:
        return
    answers, generations = [], []
    in_frame = system.experiment is None
    for question, response in answered:
        id_ = answer_id(system.name, question)
        first, *draws = (generation_record(id_, g, n) for n, g in enumerate(response.generations))
        answers.append(Answer(id_, question, first.text, system.name, in_frame))
        first = replace(first, draw_gram=response.draw_gram, details=response.details)
        generations += [first, *draws]
    with study.transaction():
        study.answers.add_system(system)
        study.answers.add(answers)
        study.generations.add(generations)
        keep_thoughts(study, thoughts)
        dropped = {name for _, response in answered for name in response.dropped}
        RunFacts(study, f"system {system.name}").keep({"dropped": dropped})
