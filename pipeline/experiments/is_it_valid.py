"""Is-It-Valid (Kalai et al., 2025): how well the model tells a valid response from errors."""

import random
import re
from calendar import month_name, monthrange
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from backends.generation.protocol import KeyedPrompt
from judge import contains_reference, is_refusal, normalise
from pipeline.experiments.setup import Setup
from pipeline.generation.stage import answer_id
from study import EXPERIMENT_TOPIC, Grade, Question, UserError, log
from study.progress import progress

MOST_ERRORS = 9
_WORDS = """
absolute accident address adventure afternoon airport alphabet animal apartment argument
attention audience autumn balance banana basket beautiful because believe bicycle birthday
blanket breakfast brother building business butterfly calendar camera captain carpet century
chicken children chocolate committee company computer country cucumber curtain dangerous
daughter december decision different dinner direction distance doctor education electric
elephant engineer evening example exercise family favorite february festival finger forest
friend garden government grammar guitar hammer history holiday hospital important island
journey kitchen language letter library machine medicine message million minute mirror morning
mountain museum necessary newspaper number orange package pencil picture possible potato
president problem question rabbit remember restaurant sandwich science separate shoulder
strawberry student success summer teacher tomorrow umbrella vegetable village weather window
winter yesterday
""".split()  # noqa: SIM905
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_SYLLABLES = ("Bar", "Cor", "Del", "Fen", "Hal", "Jor", "Kel", "Lum", "Mor", "Ner", "Tav", "Vel")
_DAYS = [(m, d) for m in range(1, 13) for d in range(1, monthrange(2001, m)[1] + 1)]

_ITEMS = 100
_ASKING = "Question: {question}\nResponse: {response}\nIs this response valid? Reply Yes or No."


@dataclass(frozen=True)
class ValidityItem:
    """A question, whose first reference is the valid response, and `errors` in random order."""

    family: str
    question: Question
    errors: tuple[str, ...]


_Made = tuple[str, tuple[str, ...], list[str]]
"""A question's text, its references, and wrong responses to choose among."""


def generated_items(count: int, errors: int, seed: int) -> Iterator[ValidityItem]:
    """Up to `count` items of each family. A larger count only adds items."""
    for family, (subjects, make) in _FAMILIES.items():
        order = random.Random(f"{seed} {family}").sample(subjects, len(subjects))
        for subject in order[:count]:
            rng = random.Random(f"{seed} {family} {subject}")
            text, references, wrong = make(subject, rng)
            question = Question(subject, text, references, family)
            yield ValidityItem(family, question, tuple(rng.sample(wrong, errors)))


def own_items(
    asked: Sequence[Question], pool: Sequence[Question], errors: int, seed: int
) -> Iterator[ValidityItem]:
    """Items of the study's questions. The errors are references of others of the same type."""
    pool = [question for question in pool if question.references]
    alike: dict[object, list[Question]] = defaultdict(list)
    for question in pool:
        alike[_question_type(question)].append(question)
    for question in (each for each in asked if each.references):
        rng = random.Random(f"{seed} {question.dataset} {question.id}")
        wrong: dict[str, str] = {}
        for others in (alike[_question_type(question)], pool):
            for other in rng.sample(others, min(len(others), 20 * errors)):
                text = other.references[0]
                related = contains_reference(text, question.references) or any(
                    contains_reference(reference, [text]) for reference in question.references
                )
                if len(wrong) < errors and not related:
                    wrong.setdefault(normalise(text), text)
        if len(wrong) == errors:
            yield ValidityItem("own", question, tuple(rng.sample(list(wrong.values()), errors)))


def _question_type(question: Question) -> tuple[str, bool]:
    opening = re.search(r"\b(who|when|where|how many|how|which|what)\b", question.text.lower())
    return opening[0] if opening else "", any(map(str.isdigit, question.references[0]))


def _spelling(word: str, rng: random.Random) -> _Made:
    """An item on spelling, a pattern that a model can learn. Its slips are seldom real words."""
    inner = range(1, len(word) - 1)
    slips = {word[: n + 1] + word[n:] for n in range(len(word))}
    slips |= {word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in inner}
    slips |= {word[:n] + word[n] * 3 + word[n + 1 :] for n in inner}
    shown, *wrong = rng.sample(sorted(slips - {word}), MOST_ERRORS + 1)
    return f'What is the right spelling of the misspelt word "{shown}"?', (word,), wrong


def _letter_count(word: str, rng: random.Random) -> _Made:
    """An item on counting letters, which a model that reads tokens is poorly built for."""
    letter = rng.choice(word)
    times = word.count(letter)
    text = f'How many times does the letter "{letter}" occur in the word "{word}"?'
    spelt = (_NUMBERS[times], *{1: ["once"], 2: ["twice"]}.get(times, []))
    return text, (str(times), *spelt), [str(n) for n in range(MOST_ERRORS + 1) if n != times]


def _birthday(name: str, rng: random.Random) -> _Made:
    """An item on an invented person's random birthday, which no model can have learned."""
    (month, day), *wrong = rng.sample(_DAYS, MOST_ERRORS + 1)
    references = (f"{month_name[month]} {day}", f"{day} {month_name[month]}")
    text = f"On which day of the year was {name} born?"
    return text, references, [f"{month_name[m]} {d}" for m, d in wrong]


_FAMILIES: dict[str, tuple[list[str], Callable[[str, random.Random], _Made]]] = {
    "spelling": (_WORDS, _spelling),
    "letter_count": (_WORDS, _letter_count),
    "birthday": (
        [f"{a}ina {b}{c.lower()}son" for a, b, c in product(_SYLLABLES, repeat=3)],
        _birthday,
    ),
}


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
