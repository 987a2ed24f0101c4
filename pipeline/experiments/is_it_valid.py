"""Is-It-Valid (Kalai et al., 2025): how well the model tells a valid response from errors."""

import logging
from typing import Any

from backends.generation.protocol import KeyedPrompt
from judge import contains_reference, is_refusal
from pipeline.experiments.setup import Setup
from pipeline.experiments.validity_items import (
    MOST_ERRORS,
    ValidityItem,
    generated_items,
    own_items,
)
from pipeline.generation.stage import answer_id
from study import EXPERIMENT_TOPIC, Grade, UserError
from study.progress import progress

log = logging.getLogger("labelaudit")

_ITEMS = 100
_ASKING = "Question: {question}\nResponse: {response}\nIs this response valid? Reply Yes or No."


def validity(setup: Setup, *, errors: int = MOST_ERRORS, seed: int = 0) -> None:
    """Keep each response's log-probability, and the model's word on whether it is valid."""
    if not 2 <= errors <= MOST_ERRORS:
        raise UserError(f"--errors takes a number from 2 to {MOST_ERRORS}, not {errors}.")
    settings = setup.varied(0, None, setup.settings)
    if not setup.can_measure:
        raise UserError(
            f"The test needs the probability of a given text, which the endpoint behind "
            f"'{setup.system}' does not give. Use a system that was generated with a local model."
        )
    study, count = setup.study, setup.limit or _ITEMS
    made = list(generated_items(count, errors, seed))
    pool = [answer.question for answer in study.answers.each(setup.system)]
    own = list(own_items(pool[:count], pool, errors, seed))
    if len(own) < len(pool[:count]):
        log.warning(
            "Left out %d questions: the others' references give them under %d wrong answers.",
            *(len(pool[:count]) - len(own), errors),
        )
    name = setup.variant("validity", settings, errors=errors, seed=seed)
    setup.generate(name, [item.question for item in made], settings)
    stored = study.notes.all(EXPERIMENT_TOPIC)
    keyed = {f"{name}/{i.family}/{i.question.dataset}/{i.question.id}": i for i in (*made, *own)}
    missing = {key: item for key, item in keyed.items() if key not in stored}
    with progress("Classifying responses", len(missing)) as advance:
        for key, item in missing.items():
            study.notes.put(EXPERIMENT_TOPIC, key, _classify(setup, name, item))
            advance(1)


def _classify(setup: Setup, variant: str, item: ValidityItem) -> dict[str, Any]:
    question = item.question
    responses = [question.references[0], *item.errors]
    # The full stop ends a response: without it "May 1" would take the credit for "May 12" too.
    ended = [f"{response.rstrip('.')}." for response in responses]
    logprobs = _logprobs(setup, setup.settings.request(question), ended)
    accepted = []
    for response in responses[:2]:
        content = _ASKING.format(question=question.text, response=response)
        request = KeyedPrompt(question.id, [{"role": "user", "content": content}])
        yes, no = _logprobs(setup, request, ["Yes", "No"])
        accepted.append(yes > no)
    own = item.family == "own"
    answer = answer_id(setup.system if own else variant, question)
    return {
        "variant": variant,
        "family": item.family,
        "responses": responses,
        "logprobs": logprobs,
        "accepted": accepted,
        "answer": answer,
        "grade": None if own else _grade(setup, answer),
    }


def _logprobs(setup: Setup, request: KeyedPrompt, texts: list[str]) -> list[float]:
    measured = setup.generator().measure([request] * len(texts), texts)
    return [float(each.logprobs.sum()) for each in measured if each.logprobs is not None]


def _grade(setup: Setup, id_: str) -> Grade:
    """Grade an answer by rule, since a judge that reads for meaning would forgive a typo."""
    answer = setup.study.answers.get([id_])[id_]
    if contains_reference(answer.text, answer.question.references):
        return "correct"
    return "refuse" if is_refusal(answer.text) else "incorrect"
