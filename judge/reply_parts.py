"""Tell a reply's own words from its thinking, its quotations, its markup and its JSON.

What is set aside is overwritten, so that every character keeps its place among the tokens.
"""

import json
from contextlib import suppress

import regex

Mention = tuple[str, int]
"""A word, and where in the reply it begins."""

_MARK = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|analysis|scratchpad)[>\]\u25b7]"
_OPENS = rf"[<\[\u25c1]{_MARK}|<\|begin_of_thought\|>|<\|channel\|>analysis"
_CLOSES = rf"[<\[\u25c1]/{_MARK}|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>"
_QUOTATIONS = (
    r"(?m:^ *>.*)",
    r"(?s:```.*?(?:```|\Z))",
    r"(?s:<answer\w*>.*?</answer\w*>)",
    r"(?<!\w)([\"`])[\w-]+\1(*SKIP)(*FAIL)",  # One word in quotes is only marked up.
    r"(?<!\w)([\"`])(?s:.+?)(?:\2|\Z)",
    r"\u201c[^\u201d]* [^\u201d]*\u201d",
    r"(?<!\w)['\u2018](?![\w-]+['\u2019]).+?['\u2019](?!\w)",
)
_TAGS = r"\\boxed|\\text|</\w+>|<(?!verdict>)\w+>"
_SIGNS = r"[<>*_`\"'#${}\[\]\u2018-\u201d\u2705\u274c\r\t\xa0]"


def without_thinking(reply: str) -> str:
    text = _overwritten(rf"(?s)(?:{_OPENS}).*?(?:{_CLOSES}|\Z)", reply)
    # A chat template may have opened the thought itself. A quoted mark closes nothing.
    return _overwritten(rf"\A(?s:.*\n)?[^\n\"\u201c`>]*(?:{_CLOSES})", text)


def without_quotations(text: str) -> str:
    return _overwritten("|".join(_QUOTATIONS), text, "~")


def without_markup(text: str, kept: str) -> str:
    """The text without markup, but for the words that `kept` matches, such as C#."""
    return _overwritten(rf"{kept}(*SKIP)(*FAIL)|{_TAGS}|{_SIGNS}", text)


def without_json(text: str, fields: str) -> tuple[str, list[Mention]]:
    """The text around the objects that open a line, and the values of their top-level `fields`."""
    decode, values, end = json.JSONDecoder(strict=False).raw_decode, [], 0
    for line in regex.finditer(r"(?m)^ *(?:```(?:json)? *)?(?=\{)", text):
        if (start := line.end()) < end:
            continue
        try:
            keys, end = decode(text, start)
        except (ValueError, RecursionError):
            break
        wanted = "verdict" if "verdict" in map(str.lower, keys) else fields
        for key in regex.finditer(rf'(?i)"{wanted}"\s*:\s*', text, pos=start, endpos=end):
            with suppress(ValueError):
                decode(text[start : key.end()] + "0}")  # Only a top-level key can close so.
                at = key.end() + (text[key.end()] == '"')
                values.append((str(decode(text, key.end())[0]), at))
        text = text[:start] + " " * (end - start) + text[end:]
    return _overwritten("```(?:json)?", text) if values else text, values


def _overwritten(pattern: str, text: str, filler: str = " ") -> str:
    return str(regex.sub(pattern, lambda found: filler * len(found[0]), text, flags=regex.I))
