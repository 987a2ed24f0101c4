"""Items for the Is-It-Valid test: a question, its one valid response, and some erroneous ones."""

import calendar
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from judge import contains_reference, normalise
from study import Question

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
_DAYS = [(m, d) for m in range(1, 13) for d in range(1, calendar.monthrange(2001, m)[1] + 1)]
_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)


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
    references = (f"{_MONTHS[month - 1]} {day}", f"{day} {_MONTHS[month - 1]}")
    text = f"On which day of the year was {name} born?"
    return text, references, [f"{_MONTHS[m - 1]} {d}" for m, d in wrong]


_FAMILIES: dict[str, tuple[list[str], Callable[[str, random.Random], _Made]]] = {
    "spelling": (_WORDS, _spelling),
    "letter_count": (_WORDS, _letter_count),
    "birthday": (
        [f"{a}ina {b}{c.lower()}son" for a, b, c in product(_SYLLABLES, repeat=3)],
        _birthday,
    ),
}
