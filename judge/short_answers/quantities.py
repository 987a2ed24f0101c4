"""Compare the numbers and dates of two texts, which a small model does badly."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

from judge.normalising import words

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_SMALL_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ROMAN = {"ii": 2, "iii": 3, "iv": 4, "vi": 6, "vii": 7, "viii": 8, "ix": 9, "xiv": 14, "xvi": 16}
_VALUES = {
    **_ROMAN,
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: value for value, word in enumerate(_SMALL_ORDINALS.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_MONTHS = "january february march april may june july august september october november december"
MONTHS = frozenset(_MONTHS.split())
_MONTH_OF = {month[:3]: month for month in MONTHS} | {"sept": "september"}

_NUMBER = re.compile(r"-?\d{1,18}(?:\.\d{1,18})?")
_FRACTION = re.compile(r"(-?)(?:(\d+)\+)?(\d+)/([1-9]\d{0,9})")
_POWER = re.compile(r"([1-9]\d{0,3})\^(-?\d{1,2})")
_YEAR = re.compile(r"1\d{3}|20\d\d")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")
_SHORT_SPAN = re.compile(r"\b(1\d|20)(\d\d)\s?[-\u2013/]\s?(\d\d)\b(?![-/])")
_ORDINAL_END = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b", re.IGNORECASE)
# Text pasted from a page keeps its footnote marks, in brackets or run into a closing year.
_FOOTNOTE = re.compile(r"(?<=\S)\[\d+\]|(?<=\b(?:1[5-9]|20)\d\d)(?<=[a-z,] \d{4})[1-9](?=\.(?!\d))")
_REGNAL_ONE = re.compile(r"(?<=[a-z] )[Ii](?=\.?$|,| of\b)")
_APPROXIMATE = re.compile(
    r"\b(?:about|around|approximately|roughly|nearly|almost|over|than|up to|circa) \W?\d|~",
    re.IGNORECASE,
)
_DECADE = re.compile(r"\b(\d{3})0['\u2019]?s\b")
_SPAN = re.compile(r"(\d{1,18}(?:\.\d+)?)\s?(?:[-\u2013]|to|and)\s?(\d{1,18}(?:\.\d+)?)")


@lru_cache(maxsize=1024)
def terms(text: str) -> tuple[str, ...]:
    """The text's words, with each number and month in one spelling.

    >>> terms("twenty-one on Sept. 3rd, 1648-51: 1.50 million")
    ('21', 'on', 'september', '3', '1648', '1651', '1500000')
    """
    text = _REGNAL_ONE.sub("1", _FOOTNOTE.sub("", text))
    text = _ISO_DATE.sub(lambda m: f"{_MONTHS.split()[int(m[2]) - 1]} {m[3]} {m[1]}", text)
    text = _SHORT_SPAN.sub(r"\1\2 \1\3", _ORDINAL_END.sub("", text))
    found: list[str | Decimal] = []
    previous = ""
    for word in words(text):
        last = found[-1] if found else None
        value = _VALUES.get(word)
        if word in _SCALES and isinstance(last, Decimal):
            found[-1] = last * _SCALES[word]
        elif value and isinstance(last, Decimal) and value < _room_after(previous):
            found[-1] = last + value
        elif word == "and" and previous in _SCALES:
            continue
        elif value is not None or word in _SCALES or _NUMBER.fullmatch(word):
            found.append(Decimal(_VALUES.get(word, _SCALES.get(word, word))))
        elif (worked_out := _worked_out(word)) is not None:
            found.append(worked_out)
        else:
            found.append(_MONTH_OF.get(word, word))
        previous = word
    return tuple(term if isinstance(term, str) else f"{term.normalize():f}" for term in found)


def _worked_out(word: str) -> Decimal | None:
    """The value of a fraction, a power or a multiple of pi."""
    if re.fullmatch(rf"{_NUMBER.pattern}e-?\d{{1,2}}", word):
        return Decimal(word)
    if word.endswith("\u03c0") and is_number(word[:-1]):
        return Decimal(f"{float(word[:-1]) * math.pi:.12f}")
    if power := _POWER.fullmatch(word):
        return Decimal(power[1]) ** int(power[2])
    if fraction := _FRACTION.fullmatch(word):
        sign, whole, above, below = fraction.groups(0)
        return Decimal(f"{sign}{int(whole) + int(above) / int(below):.12f}")
    return None


def _room_after(word: str) -> int:
    """What a number word must stay below to continue this one, as in "twenty one"."""
    return 10 if _VALUES.get(word, 0) >= 20 else 100 if word in _SCALES else 0


def is_number(term: str) -> bool:
    return _NUMBER.fullmatch(term) is not None


def numbers_clash(question: str, answer: str, reference: str) -> bool:
    """Whether the answer gives another number or date than the reference.

    Saying less ("1980" for "22 August 1980") is no clash, and neither is a number that comes
    close to a rough one ("1972" for "the 1970s").
    """
    if ("centur" in answer.lower()) != ("centur" in reference.lower()):
        return False
    asked = set(terms(question))
    said, wanted = terms(answer), terms(reference)
    rough = bool(_APPROXIMATE.search(reference) or _APPROXIMATE.search(answer))
    for ours, theirs in zip(_years_months_others(said), _years_months_others(wanted), strict=True):
        extra, missing = ours - theirs - asked, theirs - ours - asked
        # A longer answer may share one number, lack another and bring unrelated ones.
        partly_met = (ours & theirs) - asked and len(ours) != len(theirs)
        near = any(_close(one, other, rough) for one in extra for other in missing)
        if len(ours) != len(theirs) or _DECADE.search(f"{answer} {reference}"):
            near = near or _spans_any(reference, extra) or _spans_any(answer, missing)
        if extra and missing and not partly_met and not near:
            return True
    return False


def _years_months_others(found: Sequence[str]) -> tuple[set[str], set[str], set[str]]:
    """A text's terms that are years, those that are months, and its other numbers."""
    numbers = set(filter(is_number, found))
    years = set(filter(_YEAR.fullmatch, numbers))
    # "May" and "March" are months only beside a number, or alone.
    months = {
        term
        for i, term in enumerate(found)
        if term in MONTHS
        and (len(found) == 1 or numbers.intersection(found[max(i - 2, 0) : i + 3]))
    }
    return years, months, numbers - years


def _spans_any(text: str, found: set[str]) -> bool:
    """Whether a range or decade in the text holds one of these numbers."""
    spans = _SPAN.findall(_SHORT_SPAN.sub(r"\1\2-\1\3", text.replace(",", "")))
    spans += [(f"{decade}0", f"{decade}9") for decade in _DECADE.findall(text)]
    numbers = [float(term) for term in found if is_number(term)]
    return any(float(low) <= number <= float(high) for low, high in spans for number in numbers)


def _close(one: str, other: str, rough: bool) -> bool:
    if not (is_number(one) and is_number(other)):
        return False
    gap = abs(float(one) - float(other))
    if _YEAR.fullmatch(one):
        return rough and gap < 10
    places = [len(number.partition(".")[2]) for number in (one, other)]
    rounded = places[0] != places[1] and gap < 0.5 * 10.0 ** -min(places)
    return rounded or (rough and gap <= 0.15 * abs(float(other)))
