"""Read a verdict from an LLM judge's reply, only where the reply leaves no doubt about it."""

import re
from typing import NamedTuple

from judge.reply_parts import without_json, without_markup, without_quotations, without_thinking
from judge.terms import Terms, spaced
from study import Value

_FIELDS = "verdict|grade|score|rating|label|judge?ment|decision|conclusion|result|evaluation|winner"
_END = r"(?= *(?:$|[.!;](?!\d)|[(\u2013\u2014]|- |,(?! *(?:or|but|if)\b))| (?:because|since)\b)"
_SO = r"\b(?:so|therefore|thus),? "
_DENIED = r"(?:\b(?:not|never|\w+n t) +(?:\w+ +)?|\bnon-)?"
_OF_THE_REFERENCE = r"(?<=the correct) \w+ (?:is|was|would|should)\b"
_RETRACTION = re.compile(
    r"\b(?:wait|hmm|oops|sorry|actually|however|correction|my mistake|I was wrong|second thought"
    r"|reconsider|retract|scratch that|take (?:it|that) back)",
    re.IGNORECASE,
)


class Declared(NamedTuple):
    verdict: Value
    at: int | None
    """Where in the reply the verdict's own word begins, if just one place is that."""


def read_verdict(reply: str, terms: Terms) -> Declared | None:
    """The verdict that a reply declares, unless it declares another or goes on to name one."""
    fields = f"(?:{_FIELDS}|final +answer|{spaced(terms.criterion.name)})"
    text, in_json = without_json(without_thinking(reply), fields)
    if re.search(r'\{\s*"', text):
        return None  # In broken or quoted JSON, a field cannot be told from a nested one.
    own = without_markup(without_quotations(text), terms.pattern)
    found = [list(re.finditer(form, own, re.I | re.M)) for form in _declarations(terms, fields)]
    forms = [in_json, *([(x["word"], x.start("word")) for x in some] for some in found)]
    if not any(forms):
        return None
    # Reasoning may weigh other verdicts before a declaration, but not around a JSON object.
    first = 0 if in_json else min(each.end() for some in found for each in some)
    rest = without_markup(text, terms.pattern)[first:]
    later = re.findall(rf"{_DENIED}{terms.pattern}(?!{_OF_THE_REFERENCE})", rest, re.I)
    verdict, *others = set(map(terms.meaning, later + [word for x in forms for word, _ in x]))
    if verdict is None or others or _RETRACTION.search(rest):
        return None
    (_, at), *again = next(filter(None, forms))
    return Declared(verdict, None if again else at)


def _declarations(terms: Terms, fields: str) -> tuple[str, ...]:
    """The ways to declare a verdict in prose, the plainest first."""
    word = rf"(?P<word>(?:not +)?{terms.pattern})"
    out_of = rf"(?: *(?:/|out of) *{re.escape(terms.criterion.scale.options[-1].name)})?"
    field = rf"(?:(?:so|my|the|final|overall),? +)*{fields}(?: +is)? *(?:[:=]|[-\u2013\u2014] )?\s*"
    return (
        rf"(?:^|[.!] )[ -]*{field}{word}{out_of}{_END}",
        rf"^ *{word}{out_of}(?: is better)?[ .!]*$",
        # In prose, a lone letter or digit may number a list or answer the question itself.
        rf"\A\s*(?=\w\w){word}(?<!\d){_END}",
        rf"(?:^|[.!] |{_SO}) *the answer is +(?=\w{{3}}){word}(?= *(?:$|[.!]|because\b))",
        rf"(?:\A|{_SO})\s*(?:it|this)(?: is| s) +(?=\w{{3}}){word}[\s.!]*\Z",
    )
