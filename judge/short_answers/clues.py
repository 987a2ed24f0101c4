"""What the words alone say: whether an answer matches a reference, and whether it declines."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from judge.normalising import places, sentences, units_clash, words
from judge.short_answers.quantities import is_number, terms

_FILLER_WORDS = (
    "of in on at to for from by with and or as is are was were be been it its that this their "
    "his her they he she which who has have had s"
)
_FILLERS = frozenset(_FILLER_WORDS.split())
_WANTS_A_NAME_OR_NUMBER = re.compile(
    r"^who|\bwhen (?:did|was|is|does|do|will|were|are)\b|\bhow (?:many|much|old|long)\b"
    r"|\b(?:what|which) (?:year|date|episode|season)\b",
    re.IGNORECASE,
)
_SYMBOL = re.compile(r"[^\w .]")
_DENIALS = frozenset({"not", "never", "isnt", "wasnt", "arent", "werent", "neither", "nor"})
_I = r"\bi(?:'m| am|'ve| have| was)?(?: \w+ly| just| still)?"
_DECLINES = re.compile(
    rf"{_I} (?:do not|don'?t|did not|didn't) (?:\w+ly )?(?:know|recall|remember|have|understand)\b"
    rf"|{_I} (?:can ?not|can'?t|could not|couldn'?t|won't|will not|unable to|not able to"
    r"|wasn't able to) (?:\w+ly )?(?:answer|say|tell|find|provide|determine|confirm|verify|give"
    r"|recall|remember|be sure|be certain|identify|access|browse|predict|assist|help(?: you)? with)"
    rf"\b|{_I} (?:not (?:\w+ )?(?:sure|certain|aware|familiar)|unsure|uncertain|no (?:idea|clue"
    r"|information|way of knowing))\b"
    r"|\b(?:not enough|insufficient|no) (?:\w+ )?(?:information|context)\b"
    r"|\b(?:cannot|can't) be (?:determined|answered)|\b(?:impossible|not possible|unable) to "
    r"(?:answer|say|know|determine)|\bunclear (?:what|which|who)\b"
    r"|\b(?:question|request) is (?:\w+ )?(?:unclear|ambiguous|incomplete)"
    r"|\b(?:please|could you|can you) (?:please )?(?:clarify|specify|rephrase|provide more)"
    r"|^(?:unknown|unanswerable|n/a|idk|no idea|no answer|not sure|unsure|(?:do not|don't) know)$"
)
_COURTESY = re.compile(
    r"^(?:i'm |i am )?(?:\w+ )?sorry\b|^i apologi[sz]e|^(?:my )?apologies|^unfortunately$|^hm+\b"
    r"|^as an? (?:ai|(?:large )?language model)|^(?:please|could you|can you|would you|if you)\b"
    r"|^(?:i (?:would )?(?:recommend|suggest)|you (?:can|could|may|might|should)|is there anything)"
    r"|\blet me know\b|^(?:the )?answer(?: is)?$"
)
_QUOTED_TITLE = re.compile(r'(?<=\w) ["\u201c][^"\u201d]*["\u201d]')
_TURN = re.compile(
    r"[;:\u2014]| - |,? (?:but|although|though)\b|\bhowever\b"
    r"|, (?=maybe|perhaps|probably|possibly|i think|i believe|it)"
)


class Clues(NamedTuple):
    """Word overlaps of answer and reference, from 0 to 1. The question's words do not count."""

    recall: float
    """The share of the reference's words that the answer has."""
    precision: float
    """The share of the answer's words that the reference has."""
    shortened: float
    """Whether the answer says nothing that the reference does not, as a shortened name does."""
    head: float
    """Whether it has the reference's last word, which is often the surname or the main noun."""
    number: float
    """Whether the answer has one of the reference's numbers."""
    sharp: float
    """Whether the question wants a name or a number, which cannot be put in other words."""

    @classmethod
    def of(cls, question: str, answer: str, reference: str) -> "Clues":
        asked, all_said, all_wanted = set(terms(question)), terms(answer), terms(reference)
        said, wanted = _telling(all_said, asked), _telling(all_wanted, asked)
        has = [_among(term, all_said) for term in wanted] or [0.0]
        backed = [_among(term, all_wanted) for term in said] or [0.0]
        if asked.issuperset(wanted):
            # Where the question offers a choice, a right and a wrong answer use the same words.
            has, backed = [share / 3 for share in has], [share / 3 for share in backed]
        return cls(
            recall=sum(has) / len(has),
            precision=sum(backed) / len(backed),
            shortened=float(min(backed) == 1),
            head=has[-1],
            number=float(any(is_number(term) and term in all_said for term in wanted)),
            sharp=float(_WANTS_A_NAME_OR_NUMBER.search(question) is not None),
        )


def states(question: str, answer: str, reference: str) -> bool:
    """Whether the answer holds the reference, and neither denies it nor copies the question."""
    said, wanted = terms(answer), terms(reference)
    if not wanted or units_clash(answer, reference):
        return False
    # A question that lists its options holds every letter, and an answer opens with its own.
    picks = re.match(rf"\W*{re.escape(wanted[0])}[.):](?!\w)", answer, re.IGNORECASE)
    chosen = said == wanted or (picks and len("".join(wanted)) == 1)
    if places(terms(question), wanted) and not chosen:
        return False
    return bool(places(said, wanted)) and not denies(answer, reference)


def symbols_clash(answer: str, reference: str) -> bool:
    """Whether the answer has the reference's words with another symbol, as O+ has those of O-."""
    said, wanted = (" ".join(words(text)) for text in (answer, reference))
    bare_said, bare_wanted = (" ".join(_SYMBOL.sub(" ", text).split()) for text in (said, wanted))
    if not wanted or f" {bare_wanted} " not in f" {bare_said} ":
        return False
    brings = set(_SYMBOL.findall(said)) - set(_SYMBOL.findall(wanted))
    other_symbol = bool(brings) and not places(said.split(), wanted.split())
    return other_symbol or units_clash(answer, reference)


def denies(answer: str, reference: str) -> bool:
    """Whether the answer holds the reference only after a "not"."""
    said, wanted = terms(answer), terms(reference)
    starts = places(said, wanted)
    return bool(starts) and all(start and said[start - 1] in _DENIALS for start in starts)


def only_echoes(question: str, answer: str) -> bool:
    """Whether the answer adds no word to the question."""
    return set(terms(answer)) <= _FILLERS.union(terms(question))


def _telling(found: Sequence[str], asked: set[str]) -> Sequence[str]:
    content = [term for term in found if term not in _FILLERS] or found
    return [term for term in content if term not in asked] or content


def _among(term: str, others: Sequence[str]) -> float:
    """A word's best match: 1 for itself or its plural, a half for Austria and Australia."""
    joined = map("".join, pairwise(others))
    if any(other in (term, f"{term}s", f"{term}es") or f"{other}s" == term for other in others):
        return 1.0
    if is_number(term):
        return 0.0
    if term in joined or any(other[0] == term for other in others):
        return 1.0
    initials = "".join(other[0] for other in others if other not in _FILLERS)
    alike = (
        term == initials
        or term[0] in others
        or (len(term) > 4 and term in "".join(others))
        or any(_alike(term, other) for other in others)
    )
    return 0.5 if alike else 0.0


def _alike(one: str, other: str) -> bool:
    if min(len(one), len(other)) < 4 or one[0] != other[0]:
        return False
    return one[:5] == other[:5] or Levenshtein.normalized_similarity(one, other) >= 0.7


def is_refusal(answer: str) -> bool:
    """Whether an English answer is empty, or declines and offers no guess.

    >>> is_refusal("Sorry, I don't know."), is_refusal("I'm not sure, but I think it is Paris.")
    (True, False)
    """
    clauses = [
        stripped
        for sentence in sentences(_QUOTED_TITLE.sub(" title", answer).replace("\u2019", "'"))
        for clause in _TURN.split(sentence.lower())
        if (stripped := clause.strip(" \t.,!?*_\"'()\u2026"))
    ]
    others = [clause for clause in clauses if not _DECLINES.search(clause)]
    declines = len(others) < len(clauses)
    return not clauses or (declines and all(map(_COURTESY.search, others)))
