"""Read an LLM judge's verdict and how sure it is, only where the reply leaves no doubt."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from backends.endpoint.chat import Token
from judge.thinking import next_thought
from study import Positions, Task, UserError, Value, spelling
from study.files import CellError, vocabularies

Declared = tuple[Value | None, int]
"""What a word means, and where in the reply it begins."""
_AROUND_A_WORD = " \t\n*`\"':.,{}[]"
_NEGLIGIBLE = 0.01
_FIELDS = (
    "verdict|grade|score|rating|label|judge?ment|decision|winner|preference|classification|overall"
)
_LOOSE_FIELDS = "conclusion|result|evaluation|assessment|outcome|choice|final[ _]+answer"
"""A judge also writes these before its own solution of the question."""
_OUT_OF = r" *(?:/|out of) *(?P<top>\d+)"
_DENIAL = (
    r"(?:not|n['\u2019]t|never|neither|than|instead of|returns|prints|passage|source|document)"
    r"(?: (?:say|give|call|choose|pick|rate|deserve|merit|earn|get|be|it|an?))* [*`\"']*"
)
# An index such as x[[1]] and a citation such as [[1]](url) are no marks.
_MARK = re.compile(
    rf"(?P<denied>{_DENIAL})?(?<![\w\])])(?<!\w\()\[\[[* ]*(?P<word>[^\[\],\n]{{1,60}}?)[* ]*\]\]"
    rf"(?!\(http)(?:[*( ]*{_OUT_OF})?"
    r"(?P<unless>[*`\"']* (?:if|unless|is (?:wrong|worse|incorrect|not))\b)?",
    re.ASCII | re.I,
)
_MAXIMUM = re.compile(
    r"max|scale|range|possible|out.?of|^total.?(score|grade|rating|points)?$", re.I
)
_RANGE = r"\b\d{1,3} ?(?:to|[-\u2013]) ?"
_STATED_TOP = re.compile(
    rf"(?im)scale (?:of|from) {_RANGE}(\d+)|\b(\d+)-point scale|{_RANGE}(\d+) scale"
    rf"|\((?:{_RANGE}|out of )(\d+)\)\**(?::|$)"
)
_VALUE = r"(?: +is)?[\s*:=\"'`\\]*+(?P<word>.{1,60}?)(?=[\n\"'`\\,*/<\]}]|[.!](?!\d)|$)"
_COMMENT = r"(?: +[-\u2013\u2014(]|[.,:] ).*\w.*"
_MARKUP = re.compile(
    r"^ *#+ |(?<!`)`(?!`)|[*$\r\t\xa0\u2705\u274c\u2714\ufe0f]|\b_+|_+\b"
    r"|\\[][()]|\\(?:boxed|text)(?=\{)|(?<=[dt])\{|\}(?=[}$.\\) ]*$)",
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
            return self._vocabulary(re.sub(r" *([<>=]+) *", r"\1", word))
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


def read_verdict(reply: str, terms: Terms, judged: str = "") -> tuple[Value | None, int | None]:
    """The verdict of a closing JSON object, of a closing line that holds no more, or of [[marks]].

    Prose is never read. A reply has no verdict if it declares two, or may be quoting the `judged`
    text. The second value is where the verdict's own word begins, if just one place is that.
    """
    # What is set aside is overwritten, so that every character keeps its place among the tokens.
    text, end = reply, 0
    while span := next_thought(text, end):
        start, end = span
        text = text[:start].ljust(end) + text[end:]
    if _is_another_scale(terms, map("".join, _STATED_TOP.findall(text))):
        return None, None
    name = "[ _]+".join(map(re.escape, terms.criterion.name.replace("_", " ").split()))
    fields = f"(?:(?P<firm>{_FIELDS}|{name})|{_LOOSE_FIELDS})"
    quoted = _quoted_verdicts(text, judged, fields, terms)
    text, closing = _without_closing_object(text, fields, terms)
    marks = [_declared(mark, terms) for mark in _MARK.finditer(text)]
    # Beside a side of a pair, a cross is no decoration: it marks the loser.
    marked = text.replace("\u274c", "?") if terms.criterion.scale.paired else text
    text = _MARKUP.sub(lambda found: " " * len(found[0]), marked).rstrip()
    lines = _verdict_lines(text, fields, terms, r"(?(tag)\s*</(?P=tag)>)[ .!]*")
    last = lines[-1] if lines and lines[-1].end() == len(text) else None
    if not (closing or marks) and (not last or _leads_elsewhere(marked, last, fields)):
        return None, None
    if closing or marks or (last and last["firm"]):
        # A heading such as "Response A" is no match for a verdict that is declared as one.
        lines = [line for line in lines if line["firm"] or line is last]
    # A line with a comment can contradict a verdict, unless that is the final one of several.
    if not (closing or (last and last["firm"] and re.search("(?i)final|overall|total", last[0]))):
        lines += [line for line in _verdict_lines(text, fields, terms, _COMMENT) if line["firm"]]
    said = [_declared(line, terms) for line in lines]
    verdicts = {verdict for verdict, _ in (*closing, *marks, *said)}
    if len(verdicts) > 1 or verdicts & quoted:
        return None, None
    found = closing or marks or said
    return found[0] if len(found) == 1 else (found[0][0], None)


def _quoted_verdicts(reply: str, judged: str, fields: str, terms: Terms) -> set[Value | None]:
    """The verdicts that the judged text declares, and that the reply repeats amid other words."""
    form = re.compile(rf"(?i)(\[\[|\[RESULT\]|{fields}){_VALUE}")
    if not re.search(r"\w +\w", form.sub("", reply)):
        return set()
    ours, theirs = (
        {(each[1].lower(), terms.meaning(each["word"])) for each in form.finditer(text)}
        for text in (reply, judged)
    )
    return {verdict for _, verdict in ours & theirs}


def _verdict_lines(text: str, fields: str, terms: Terms, rest: str) -> list[re.Match[str]]:
    """The lines that are a verdict and that `rest`, after any label such as "Final score:"."""
    label = rf"(?:- +|\d\. +)?(?:(?:so|my|the|final|overall|total),? +)*{fields}"
    label += r"(?: *\((?:\d+-\d+|\w+(?:/\w+)+)\))?"
    label = rf".*\[RESULT\]|{label}(?: +is\b)? *(?:[:=\uff1a]|[-\u2013\u2014] )?"
    word = rf"(?P<quote>[\"']?)(?P<word>[^\s,<>\"'][^\n,<>\"]{{0,60}}?)(?P=quote)(?:{_OUT_OF})?"
    lines = re.finditer(rf"(?im)^ *+(?:<(?P<tag>\w+)>\s*)?(?:{label})? *+{word}{rest}$", text)
    return [line for line in lines if _declared(line, terms)[0] is not None]


def _leads_elsewhere(text: str, last: re.Match[str], fields: str) -> bool:
    """Whether the last line completes something else: "Errors found:", or the heading "Tone"."""
    before, _, line = last.string[: last.start()].rstrip().rpartition("\n")
    heading = re.match(r"\s*(#+ |\*\*[^*.!\n]+\*\*\s*\n)", text[len(before) :])
    line = line[-80:]
    unfinished = not last["firm"] and re.search(r"(?i)(:|\b(is|are|not|only))$", line)
    label = re.search(rf"(?i)(\w+ )?\b{fields}( +is)? *:?$", line)
    ours = label and (label["firm"] or (label[1] or "").lower() in ("", "my ", "final "))
    return bool(line and (heading or unfinished) and not ours)


def _is_another_scale(terms: Terms, tops: Iterable[str]) -> bool:
    scale = terms.criterion.scale
    return scale.numeric and any(terms.meaning(top) != scale.steps[-1] for top in tops)


def _declared(found: re.Match[str], terms: Terms) -> Declared:
    on_the_scale = found["top"] in (None, terms.criterion.scale.options[-1].name)
    meant = on_the_scale and not any(map(found.groupdict().get, ("denied", "unless")))
    return terms.meaning(found["word"]) if meant else None, found.start("word")


def _without_closing_object(text: str, fields: str, terms: Terms) -> tuple[str, list[Declared]]:
    """The text before a JSON object that ends it, and that object's top-level `fields`."""
    decode, end = json.JSONDecoder(strict=False).raw_decode, 0
    for line in re.finditer(r'(?im)^ *+(?:```(?:json)? *)?(?=\{\s*")', text):
        if (start := line.end()) < end:
            continue
        try:
            keys, end = decode(text, start)
        except (ValueError, RecursionError):
            return "", []  # In broken JSON, a field cannot be told from a nested one.
        wanted = "verdict" if "verdict" in map(str.lower, keys) else f"(final_?|overall_?)?{fields}"
        values = []
        for key in re.compile(rf'(?i)"{wanted}"\s*:\s*').finditer(text, start, end):
            with suppress(ValueError):
                decode(text[start : key.end()] + "0}")  # Only a top-level key can close so.
                word, at = str(decode(text, key.end())[0]), key.end() + (text[key.end()] == '"')
                value = terms.meaning(word.removeprefix("[[").removesuffix("]]"))
                # Prose beside a grade, or a score beside a class, is no second verdict.
                is_a_grade = terms.criterion.scale.numeric and word[:1].isdigit()
                if value is not None or is_a_grade or wanted == "verdict":
                    values.append((value, at))
        tops = (re.findall(r"[\d.]+", str(x))[-1:] for k, x in keys.items() if _MAXIMUM.search(k))
        if _is_another_scale(terms, chain.from_iterable(tops)):
            return "", []
        if values:
            return ("", []) if text[end:].strip("` \r\n") else (text[: line.start()], values)
    return text, []
