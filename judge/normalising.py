"""Normalise answers, and ask whether one contains a reference."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import regex

from study.messages import Content, is_chat, transcript

# Scripts written without spaces, or with particles joined to the word as in Korean.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

RULES = 3
"""Recorded with each labeler that matches words. Raise it when a rule here or there changes."""

_ARTICLES = frozenset({"a", "an", "the"})
_COMPARISONS = frozenset("<>\u2264\u2265\u2260")
_LATIN_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{M}+")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_APOSTROPHE = re.compile(r"(?<=\w)['\u2019](?=\w)")
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019][sS]\b")
_LETTER_A = regex.compile(
    r"[Aa]\b(?<!\w.)(?:"
    r"(?! +\W?\w| +[-+]\d)"  # No word follows for it to be the article of.
    r"|(?<=[\w,;] +\W{0,2}A)(?= +\p{Ll})"  # A capital within a sentence, and not in a title.
    r"|(?<=A)(?= +(?:is|was|and|or|because)\b)"
    r"|(?i:(?<=\b(?:vitamin|hepatitis|influenza|type|group|class|option|series?) a)"
    r"|(?= (?:major|minor|flat|sharp|positive|negative)\W*$)))"
)
_KEPT_A = "\u00aa"
"""Stands for that letter while articles are dropped. No normalised text holds it."""
# A sign or a point belongs to a number only where no word or number ends before it.
_OPENING = rf"(?:^|[\s(\[{{=:,<>~\u2248\u2264\u2265{UNSPACED}])[*_`\"'$\u201c\u2018]*"
# Each pattern opens with its character and looks back from there, which is several times faster.
_ONE_SPELLING = [
    (regex.compile(pattern), spelt)
    for pattern, spelt in {
        rf"[-\u2013](?<={_OPENING}.)(\p{{Sc}}?)(?=\.?\d)": "\\1\u2212",
        rf"-(?<={_OPENING}.)(?=[\u221a\u221e]|\p{{L}}(?![\p{{L}}.)']| \p{{L}}))": "\u2212",
        r"(?:negative(?<!\w.{8})|minus(?<=(?:^|\bis ).{5})) (?=\.?\d)": "\u2212",
        r"e(?<=\d.)\+?(-?)0*(\d+)\b": r"e\1\2",
        rf"\.(?=\d)(?<=(?:{_OPENING}|[\p{{Sc}}\u2212]).)": "0.",
        r"\.(?<=(?<![\d.])\d+\.)0+(?!\.?\d)": "",  # 29.00, but not 1.0.0.
        r"(\.(?<=(?<![\d.])\d+\.)\d*[1-9])0+(?!\.?\d)": r"\1",
        r"\^(?<=\d.)[({]?(-?\d+)[)}]?": r"^\1",
        "<=|[\u2266\u2a7d]": "\u2264",
        ">=|[\u2267\u2a7e]": "\u2265",
        "!=": "\u2260",
    }.items()
]
_RAISED = regex.compile(r"(?<=\d)[\u207b]?[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
_SET_APART = regex.compile(r"(?<=\d)(?=[\u00bc-\u00be\u2150-\u215e\u2080-\u2089])")
_THIN_SPACE = regex.compile(r"(?<=\d)[\u2009\u202f](?=\d{3}(?!\d))")
_PLAIN_SIGNS = str.maketrans("\u2212\u2010\u2012\u2044\u066b\u066c\u266f", "---/.,#")
_WORD = regex.compile(
    r"(?V1)\u2212?(?:(?<![\d/])(?:\d{1,3} )?\d{1,3}/\d+(?![\d/]|\.\d)"  # A fraction, and no date.
    r"|\d+(?:\.\d+)*(?:e-?\d+\b|\^-?\d+)?\u03c0?)"
    rf"|[{UNSPACED}]\p{{M}}*"
    r"|(?<!\w)\p{L}{1,2}[+\-](?![\w+\-])"  # O+ and O- are two answers, and C, C++ and C# three.
    r"|[\u00aab]\*(?<!\*.*..)(?![\w*]|.*\*)"  # The grade A*, where the star closes no emphasis.
    rf"|\u2212?[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+(?:\+\+|[#\u266d])?"
    r"|(?<![\-=])[<>](?= ?\p{Sc}?\u2212?\d)|(?<=\w )[<>](?= \w)|(?<=\b\w)[<>](?=\w\b)"
    r"|(?<=\w ?)\+(?= ?\d)|(?<=(?:\d|(?<!\p{L})\p{L}) ?)\+(?= ?\p{L}(?!\p{L}))"
    r"|(?<=(?<!\p{L})[\u00aabcnxyz] ?)-(?= ?[\u00aabcnxyz](?!\p{L}))"  # Algebra, and no initials.
    r"|\u2212?[\u221a\u221e]|[\u2264\u2265\u2260\u00b1\u00f7\u266d]"
)
_UNITS = regex.compile(
    r"(?P<unit>\p{Sc}) ?(?P<number>\d+(?:[.,]\d+)*)"
    r"|(?P<number>\d+(?:[.,]\d+)*) ?(?P<unit>[\p{Sc}%])"
)
_ANNOUNCES = regex.compile(r"(?i)((here|below|sure)\b.*|.*\bsummary\b.*|(\S+ ){0,2}\S*):")
_SENTENCE_END = regex.compile(
    r"(?<=[.!?][\"'\u201d)]?)(?<!\b(?:\p{Lu}|Mr|Mrs|Ms|Dr|St|Mt|Jr|Sr|No|vs|Fig|approx)\.)\s+"
    r"(?=[^\p{Ll}\s])|(?<=[\u3002\uff01\uff1f\u0964][\u201d\u300d]?)(?![\u201d\u300d])|\n+"
)


def words(text: str) -> list[str]:
    """The words of a text, without case, Latin accents, punctuation or articles.

    A number keeps its sign, point, power and fraction, and has one spelling.

    >>> words("The Röntgen's 1,000.50 rays, **-$.5** and 10²!")
    ['rontgen', '1000.5', 'rays', '-0.5', 'and', '10^2']
    """
    plain = text if text.isascii() else _plain_characters(text)
    plain = _APOSTROPHE.sub("", _POSSESSIVE.sub("", plain))
    plain = _LETTER_A.sub(_KEPT_A, plain).casefold().translate(_PLAIN_LETTERS)
    plain = _THOUSANDS.sub("", plain)
    for pattern, spelt in _ONE_SPELLING:
        plain = pattern.sub(spelt, plain)
    found: list[str] = _WORD.findall(plain)
    # "The The" and "%" are answers too.
    kept = [w for w in found[:-1] if w not in _ARTICLES] + found[-1:] or plain.split()
    return [word.replace(_KEPT_A, "a").replace("\u2212", "-").replace(" ", "+") for word in kept]


def _plain_characters(text: str) -> str:
    # Decomposing would run a raised digit or a fraction into the number before it.
    text = _SET_APART.sub(" ", _RAISED.sub(r"^\g<0>", _THIN_SPACE.sub("", text)))
    text = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    text = unicodedata.normalize("NFC", text).translate(_PLAIN_SIGNS)
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def units_clash(answer: str, reference: str) -> bool:
    """Whether a number has one currency or a percent sign here, and another there."""

    def units(text: str) -> set[tuple[str, str]]:
        found = _UNITS.finditer(text)
        return {(normalise(x["number"]), unicodedata.normalize("NFKC", x["unit"])) for x in found}

    wanted = units(reference)
    said = units(answer) if wanted else set()
    return bool(dict(wanted - said).keys() & dict(said - wanted).keys())


def normalise(text: str) -> str:
    return " ".join(words(text))


def contains_reference(answer: str, references: Iterable[str]) -> bool:
    """Whether some reference stands in the answer as whole words, so "19" is not in "1901"."""
    said = words(answer)
    return any(places(said, words(one)) and not units_clash(answer, one) for one in references)


def places(text: Sequence[str], part: Sequence[str]) -> list[int]:
    """Where some words stand among others. A number that is only a bound is not stated.

    >>> places(words("not ≥ 7, or 7 < x, but 7"), words("7"))
    [8]
    """

    def is_bound(word: str, beside: Sequence[str]) -> bool:
        return bool(_COMPARISONS.intersection(beside)) and word.lstrip("-")[:1].isdigit()

    size = len(part)
    starts = (at for at, word in enumerate(text) if part and word == part[0])
    return [
        at
        for at in starts
        if text[at : at + size] == part
        and not is_bound(part[0], text[max(at - 1, 0) : at])
        and not is_bound(part[-1], text[at + size : at + size + 1])
    ]


def sentences(text: str) -> list[str]:
    """The sentences of a text, however short."""
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def statements(answer: Content) -> list[str]:
    """The sentences that state something; of a chat, the assistant's.

    A bare number goes with the sentence before it. A line that only announces a list is none.

    >>> statements("Here is a summary:\\n1. It rained. Nobody came.\\nThe loss:\\n$450")
    ['It rained.', 'Nobody came.', 'The loss: $450']
    """
    if is_chat(answer):
        answer = [turn["content"] for turn in answer if turn["role"] == "assistant"]
    text, said = transcript(answer), list[str]()
    for one in sentences(regex.sub(r"(?m)^ *\d{1,2}\. +(?=\P{Ll})|^ *```\w*$", "", text)):
        if any(map(str.isalpha, one)):
            said.append(one)
        elif any(map(str.isdigit, one)):
            said[-1:] = [" ".join([*said[-1:], one])]
    return [one for one in said if not _ANNOUNCES.fullmatch(one)] or sentences(text)
