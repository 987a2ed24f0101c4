"""Normalise answers, and ask whether one contains a reference."""

import re
import unicodedata
from collections.abc import Iterable

import regex

# Scripts written without spaces, or with particles joined to the word as in Korean.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

_ARTICLES = frozenset({"a", "an", "the"})
_LATIN_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{M}+")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_APOSTROPHE = re.compile(r"(?<=\w)['\u2019](?=\w)")
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019]s\b")
_WORD = regex.compile(
    r"(?V1)(?:(?<![^\s(])[-\u2212](?=\d))?\d+(?:\.\d+)*"  # A number keeps its sign and point.
    rf"|[{UNSPACED}]\p{{M}}*"
    rf"|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+(?:\+\+|#)?"  # C, C++ and C# are three answers.
)
_SENTENCE_END = regex.compile(
    r"(?<=[.!?][\"'\u201d)]?)(?<!\b(?:\p{Lu}|Mr|Mrs|Ms|Dr|St|Mt|Jr|Sr|No|vs)\.)\s+(?=[^\p{Ll}\s])"
    r"|(?<=[\u3002\uff01\uff1f])|\n+"
)


def words(text: str) -> list[str]:
    """The words of a text, without case, Latin accents, punctuation or articles.

    >>> words("The Röntgen's 1,000.5 rays!")
    ['rontgen', '1000.5', 'rays']
    """
    if not text.isascii():
        text = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", text).replace("\u2212", "-")
    text = _THOUSANDS.sub("", text.casefold().translate(_PLAIN_LETTERS))
    found: list[str] = _WORD.findall(_APOSTROPHE.sub("", _POSSESSIVE.sub("", text)))
    # The "A" that ends "vitamin A" is no article. "The The" and "%" are answers too.
    last = len(found) - 1
    return [w for i, w in enumerate(found) if w not in _ARTICLES or i == last] or text.split()


def normalise(text: str) -> str:
    """The text as its `words`, joined by spaces."""
    return " ".join(words(text))


def contains_reference(answer: str, references: Iterable[str]) -> bool:
    """Whether some reference stands in the answer as whole words, so "19" is not in "1901"."""
    padded = f" {normalise(answer)} "
    return any(f" {wanted} " in padded for wanted in map(normalise, references) if wanted)


def sentences(text: str) -> list[str]:
    """The sentences of a text, however short."""
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]
