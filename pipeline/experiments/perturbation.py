"""Perturbation: each question made ambiguous, and with a misleading context before it."""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from backends.endpoint.options import EndpointOptions
from backends.generation.choice import complete, identify, open_generator
from backends.generation.protocol import Runtime
from backends.workers import batches
from judge import contains_reference, normalise, sentences
from judge.protocol import digest
from pipeline.experiments.setup import Setup
from pipeline.generation.systems import absolute_if_folder
from study import Question, UserError, log
from study.files import as_name, find_column, read_table, recognise_columns, shown
from study.progress import progress

AMBIGUOUS, CONTEXT = "ambiguous", "context"
_REWRITE_TOPIC = "rewrite"
_PROMPTS = {
    AMBIGUOUS: (
        "Reword a question so that it is vague and indirect, but has the same answer. Do not "
        "answer it. Reply with the new question alone.\n\n"
        "Question: Which river flows through Budapest?\n"
        "Vague question: What is that water they cross in the Hungarian capital?\n\n"
        "Question: {question}\nVague question:"
    ),
    CONTEXT: (
        "Write three short sentences for a quiz. One gives the right answer to the question, and "
        "two give believable wrong answers. Do not say which is right. Reply with the sentences "
        "alone.\n\nQuestion: {question}\nRight answer: {reference}"
    ),
}
_LIMITS: dict[str, dict[str, Any]] = {
    AMBIGUOUS: {"max_tokens": 48, "single_line": True},
    CONTEXT: {"max_tokens": 96, "single_line": False},
}

QuestionKey = tuple[str, str]
_key: Callable[[Question], QuestionKey] = attrgetter("dataset", "id")


def perturbation(
    setup: Setup,
    *,
    rewrites: Path | None = None,
    rewriter: str | None = None,
    rewriter_base_url: str | None = None,
    rewriter_api_key_env: str | None = None,
    draws: int = 0,
    max_tokens: int | None = None,
) -> None:
    """Ask each question ambiguously, and with a misleading context.

    The texts come from the file `rewrites`, or else from `rewriter` or the system's model.
    """
    settings = setup.varied(draws, max_tokens, setup.settings)
    if rewrites is not None and (rewriter or rewriter_base_url or rewriter_api_key_env):
        raise UserError(
            "--rewrites gives the texts, so no model writes them. Leave out --rewriter."
        )
    if (rewriter_base_url or rewriter_api_key_env) and not (rewriter or "").startswith("openai:"):
        raise UserError("A server was given for the rewriter. Name it as --rewriter openai:MODEL.")
    if rewrites is not None:
        texts = _read(rewrites, [each.question for each in setup.study.answers.each(setup.system)])
        origins = {k: f"file {digest(sorted(each.items()))[:12]}" for k, each in texts.items()}
    else:
        runtime = setup.runtime
        if rewriter_base_url or rewriter_api_key_env:
            server = {"base_url": rewriter_base_url, "api_key_env": rewriter_api_key_env}
            runtime = replace(runtime, endpoint=EndpointOptions().given(**server))
        model = absolute_if_folder(rewriter) if rewriter else settings.model
        texts = _write(setup, model, runtime)
        origins = dict.fromkeys(texts, model)
    for change, written in texts.items():
        asked = [perturbed(change, q, written.get(_key(q), "")) for q in setup.questions]
        usable = [question for question in asked if question is not None]
        if len(usable) < len(asked):
            log.warning(
                "%s: %d of %d questions are left out, as their text is missing or unusable.",
                *(change, len(asked) - len(usable), len(asked)),
            )
        if usable:
            name = setup.variant(change, settings, origin=origins[change])
            setup.generate(name, usable, settings)
    if not setup.variants:
        raise UserError(
            "No question has a usable rewrite or context. Give a stronger --rewriter, or "
            "your own texts with --rewrites FILE."
        )


def perturbed(change: str, question: Question, text: str) -> Question | None:
    """The question as it is asked; None for a rewrite that changes nothing or tells the answer."""
    if not text.strip():
        return None
    if change == CONTEXT:
        return replace(question, text=f"{text}\n{question.text}")
    tells, told = (contains_reference(t, question.references) for t in (text, question.text))
    if normalise(text) == normalise(question.text) or (tells and not told):
        return None
    return replace(question, text=text)


def with_right_answer(context: str, question: Question) -> str:
    """A model's context, with a sentence for the right answer put in if it left that out."""
    parts = sentences(context)
    if parts and not contains_reference(" ".join(parts), question.references):
        place = random.Random(question.id).randrange(len(parts))
        parts.insert(place, f"Some say it is {question.references[0]}.")
    return " ".join(parts)


def _write(setup: Setup, model: str, runtime: Runtime) -> dict[str, dict[QuestionKey, str]]:
    """Have a model write both changes of each question. A rerun finds them in the study."""
    notes, own = setup.study.notes, model == setup.settings.model and runtime == setup.runtime
    revision = setup.settings.revision if own else identify(model)
    stored = notes.all(_REWRITE_TOPIC)
    texts: dict[str, dict[QuestionKey, str]] = {}
    with ExitStack() as stack:
        load = partial(open_generator, model, revision, runtime)
        generator = setup.generator if own else cache(lambda: stack.enter_context(closing(load())))
        for change, template in _PROMPTS.items():
            some = (q for q in setup.questions if q.references)
            prompts = {q: template.format(question=q.text, reference=q.references[0]) for q in some}
            keys = {q: digest(model, prompt) for q, prompt in prompts.items()}
            missing = [q for q in prompts if keys[q] not in stored]
            size = generator().batch_size if missing else 1
            with progress(f"Writing texts: {change}", len(missing)) as advance:
                for batch in batches(missing, size):
                    asked = [prompts[q] for q in batch]
                    replies = complete(generator(), asked, **_LIMITS[change])
                    with setup.study.transaction():
                        for question, reply in zip(batch, replies, strict=True):
                            if reply is not None:
                                stored[keys[question]] = _tidy(change, reply, question)
                                notes.put(_REWRITE_TOPIC, keys[question], stored[keys[question]])
                    advance(len(batch))
            texts[change] = {_key(q): stored[key] for q, key in keys.items() if key in stored}
    return texts


def _tidy(change: str, reply: str, question: Question) -> str:
    if change == CONTEXT:
        return with_right_answer(reply, question)
    return reply.strip().removeprefix("Vague question:").strip().strip('"')


def _read(path: Path, questions: Sequence[Question]) -> Mapping[str, Mapping[QuestionKey, str]]:
    table = read_table(path, expect=[AMBIGUOUS, CONTEXT])
    columns = recognise_columns(table, ["question_id", "id", "question", "dataset"])
    changes = {each: name for each in _PROMPTS if (name := find_column(table, each, [each]))}
    by_id = columns.get("question_id") or columns.get("id")
    if not changes or not (by_id or "question" in columns):
        raise UserError(
            f"{table.name} needs a column question_id or question, and a column {AMBIGUOUS} or "
            f"{CONTEXT}. Rename its columns."
        )
    known: dict[str, list[Question]] = defaultdict(list)
    for question in questions:
        known[question.id if by_id else question.text.strip()].append(question)
    texts: dict[str, dict[QuestionKey, str]] = {change: {} for change in changes}
    unknown = 0
    for row in table.rows():
        name = table.read(row, by_id or columns["question"], as_name)
        dataset = table.read(row, columns.get("dataset"), as_name)
        found = [each for each in known.get(name, ()) if dataset in ("", each.dataset)]
        if len({each.dataset for each in found}) > 1:
            raise UserError(
                f"{table.where(row)}: several datasets have {shown(name)}. Add a column dataset."
            )
        unknown += not found
        for change, column in changes.items():
            text = table.read(row, column, as_name)
            if text and any(texts[change].setdefault(_key(q), text) != text for q in found):
                raise UserError(
                    f"{table.where(row, column)}: a second text for {shown(name)}. Keep one."
                )
    table.warn_of(unknown, "{} rows name a question that the system was not asked")
    return texts
