"""Read an LLM judge's verdict and how sure it is, only where the reply leaves no doubt."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from backends.endpoint.chat import Token
from judge.thinking import next_thought
from study import Positions, Task, UserError, Value, spelling
from study.files import CellError, vocabularies

Declared = tuple[Value | None, int]
"""What a word means, and where in the reply it begins."""
_AROUND_A_WORD = " \t\n*`\"':.,{}[]"
_NEGLIGIBLE = 0.01
_FIELDS = "verdict|grade|score|rating|label|judge?ment|decision|conclusion|result|evaluation|winner"
_OUT_OF = r" *(?:/|out of) *(?P<top>\d+)"
_DENIAL = r"(?:not|n't|never|rather than|instead of)(?: (?:say|give|call it|choose|pick|be|an?))? "
_MARK = re.compile(
    rf"(?P<denied>{_DENIAL})?\[\[ *(?P<word>[^\[\],\n]{{1,60}}?) *\]\](?:[*( ]*{_OUT_OF})?"
)
_MAXIMUM = re.compile(
    r"(max(imum)?|out.?of|scale|(total.)?possible|total)(.?(score|grade|rating|points|max))?$", re.I
)
_MARKUP = re.compile(
    r"^ *#+ |(?<!`)`(?!`)|[*$\r\t\xa0\u2705\u274c]|\b_+|_+\b"
    r"|\\(?:boxed|text)(?=\{)|(?<=[dt])\{|\}(?=[}$. ]*$)",
    re.M,
)


class Terms:
    """A criterion's verdict words, with those of a prompt's own that `mapping` explains."""

    def __init__(
        self, task: Task, criterion: str | None = None, mapping: Mapping[str, str] | None = None
    ) -> None:
        mapping = mapping or {}
        if "*" in mapping:
            raise UserError("A judge's unknown words never get a default. Take * out of --map.")
        self.criterion = task.criterion(criterion)
        self._vocabulary = vocabularies(task, mapping)[self.criterion.name]
        words, options = self._vocabulary.words, self.criterion.scale.options
        own = {words.get(spelling(word)): word for word in reversed(list(mapping))}
        self.names: dict[Value, str] = {x.value: own.get(x.value, x.name) for x in options}
        """What the judge is told to call each option."""
        sides = task.pass_and_fail(criterion)
        self._denials = {f"not {x}": sides[1] for x in words if sides and words[x] == sides[0]}

    def meaning(self, word: str) -> Value | None:
        """What a word stands for, or "not" and a word; None if nothing."""
        with suppress(CellError):
            return self._vocabulary(word)
        return self._denials.get(spelling(word))

    def chances(self, verdict: Value, tokens: Sequence[Token], at: int) -> Positions | None:
        """Each option's probability, by the token at character `at`, where the verdict begins."""
        for token in tokens:
            if at < len(token.text):
                break
            at -= len(token.text)
        else:
            return None
        names = {value: spelling(name) for value, name in self.names.items()}
        mass = dict.fromkeys(names, 0.0)
        for text, logprob in {token.text: token.logprob, **token.alternatives}.items():
            chance = math.exp(min(logprob, 0))
            start = spelling(text.removeprefix(token.text[:at]).strip(_AROUND_A_WORD))
            begun = {value for value, name in names.items() if start and name.startswith(start)}
            # "1" may begin 10, and "very" two classes: then the position does not tell them apart.
            unclear = len(begun) > 1 and chance > _NEGLIGIBLE
            if unclear or (text == token.text and begun != {verdict}):
                return None
            if len(begun) == 1:
                mass[begun.pop()] += chance
        # A schema can force a verdict on a model that would mostly have said something else.
        total = sum(mass.values())
        return np.array([*mass.values()]) / total if token.alternatives and total >= 0.5 else None


def read_verdict(reply: str, terms: Terms) -> tuple[Value | None, int | None]:
    """The verdict of a closing JSON object, of a closing line that holds no more, or of [[marks]].

    Prose is never read, and a reply that declares two verdicts has none. The second value is where
    the verdict's own word begins, if just one place is that.
    """
    # What is set aside is overwritten, so that every character keeps its place among the tokens.
    text, end = reply, 0
    while span := next_thought(text, end):
        start, end = span
        text = text[:start].ljust(end) + text[end:]
    name = "[ _]+".join(map(re.escape, terms.criterion.name.replace("_", " ").split()))
    fields = f"(?:{_FIELDS}|final[ _]+answer|{name})"
    text, closing = _without_closing_object(text, fields, terms)
    marks = [_declared(mark, terms) for mark in _MARK.finditer(text)]
    text = _MARKUP.sub(lambda found: " " * len(found[0]), text).rstrip()
    lines = {line.end(): _declared(line, terms) for line in _verdict_lines(text, fields)}
    lines = {end: each for end, each in lines.items() if each[0] is not None}
    found = closing or marks or ([lines[len(text)]] if len(text) in lines else [])
    verdicts = {verdict for verdict, _ in (*closing, *marks, *lines.values())}
    if not found or len(verdicts) > 1:
        return None, None
    alone = len(found) == 1 and (closing or marks or len(lines) == 1)
    return found[0] if alone else (found[0][0], None)


def _verdict_lines(text: str, fields: str) -> Iterator[re.Match[str]]:
    """The short lines that may be a verdict, after a label such as "Final score:" or alone."""
    label = rf"(?:(?:so|my|the|final|overall),? +)*{fields}(?: +is\b)? *(?:[:=]|[-\u2013\u2014] )?"
    word = rf"(?P<quote>[\"']?)(?P<word>[^\s,<>\"'][^\n,<>\"]{{0,60}}?)(?P=quote)(?:{_OUT_OF})?"
    line = rf"^ *+(?:<(?P<tag>\w+)>)?(?:{label})? *+{word}(?(tag)</(?P=tag)>)[ .!]*$"
    return re.finditer(line, text, re.I | re.M)


def _declared(found: re.Match[str], terms: Terms) -> Declared:
    on_the_scale = found["top"] in (None, terms.criterion.scale.options[-1].name)
    meant = on_the_scale and not found.groupdict().get("denied")
    return terms.meaning(found["word"]) if meant else None, found.start("word")


def _without_closing_object(text: str, fields: str, terms: Terms) -> tuple[str, list[Declared]]:
    """The text before a JSON object that ends it, and that object's top-level `fields`."""
    decode, scale, end = json.JSONDecoder(strict=False).raw_decode, terms.criterion.scale, 0
    for line in re.finditer(r'(?m)^ *+(?:```(?:json)? *)?(?=\{\s*")', text):
        if (start := line.end()) < end:
            continue
        try:
            keys, end = decode(text, start)
        except (ValueError, RecursionError):
            return "", []  # In broken JSON, a field cannot be told from a nested one.
        wanted, values = "verdict" if "verdict" in map(str.lower, keys) else fields, []
        for key in re.compile(rf'(?i)"{wanted}"\s*:\s*').finditer(text, start, end):
            with suppress(ValueError):
                decode(text[start : key.end()] + "0}")  # Only a top-level key can close so.
                at = key.end() + (text[key.end()] == '"')
                values.append((terms.meaning(str(decode(text, key.end())[0])), at))
        tops = (re.findall(r"[\d.]+", str(x))[-1:] for k, x in keys.items() if _MAXIMUM.match(k))
        if scale.numeric and any(terms.meaning(x) != scale.steps[-1] for top in tops for x in top):
            return "", []
        if values:
            return ("", []) if text[end:].strip("` \r\n") else (text[: line.start()], values)
    return text, []
