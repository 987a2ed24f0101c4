"""Read a verdict, and how sure it is, from what an LLM judge replied."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress

from backends.endpoint.chat import Token
from study.records import GRADES, Grade

_THINKING = r"(?:think|thinking|reasoning)"
_UP_TO_END_OF_THOUGHT = re.compile(rf"\A.*</{_THINKING}>", re.DOTALL)
_UNFINISHED_THOUGHT = re.compile(rf"<{_THINKING}>.*", re.DOTALL)
_MARKUP = re.compile(r"\\boxed|\\text|[*`\"'#{}\[\]$\u201c\u201d\u2018\u2019\u2705\u274c]|</?\w+>")

_SURELY = r"(?:(?:\w+ly|therefore|thus|also|indeed|still),? )*"
_WORD = r"(?P<word>(?:not |nt )?" + _SURELY + r"(?:incorrect|correct|refuse[ds]?|(?:a )?refusal))"
# What may follow a verdict. "The correct answer is" and "correct or incorrect" are none.
_END = (
    r"(?= *(?:$|[.!;\n(\u2013\u2014]|- |,(?! *(?:correct|incorrect|refuse|or|but)\b))"
    r"| (?:because|since|as)\b)"
)
_FIELD = r"(?:verdict|grade|label|judge?ment|decision|conclusion|result|evaluation|final answer)"
_DECLARED = re.compile(
    rf"(?<!says )(?<!said )\b{_FIELD}(?: is)?\s*[-:=\u2013\u2014]?\s*{_WORD}{_END}"
)
_SUBJECT = r"(?:it|this|that|(?<!reference )(?<!gold )answer|response|candidate|prediction)"
_STATED = re.compile(
    r"(?:(?:^|[.!\n]|:(?= ?\w+\.?$))[ \t-]*(?:(?:so|therefore|thus|hence|answer|yes|no)[,:]? )?"
    rf"|\b{_SUBJECT}(?: {_SURELY}(?:is|was)|s) ?"
    r"|\b(?:grade|mark|label)(?:ed|led|d)?(?: it| this)? as "
    rf"){_WORD}(?:{_END}|(?=:(?! *(?:no|false)\b)))"
)
_DOUBT = re.compile(r"\b(?:if|whether|unless|not|cannot|cant|dont|says?|claims?|asks?|asked)\b")
_HEDGE = re.compile(r"partial|partly|mostly|nearly|possibly|probably|likely|entirely|necessarily")


def read_verdict(reply: str) -> Grade | None:
    """The reply's final verdict, or None where it has none or leaves doubt.

    >>> read_verdict("**Incorrect.** The correct answer is Paris.")
    'incorrect'
    >>> read_verdict("I cannot tell whether it is correct.") is None
    True
    """
    text = _UNFINISHED_THOUGHT.sub("", _UP_TO_END_OF_THOUGHT.sub("", reply.lower()))
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        # In a JSON reply the field decides, whatever a reason beside it says.
        text = str(json.loads(text.strip().strip("`").removeprefix("json"))["verdict"])
    text = _MARKUP.sub("", re.sub(r"</\w+>|\}", "\n", text).replace("<verdict>", "verdict:"))
    text = re.sub(r"[^\S\n]+", " ", text.replace("_", " ")).strip()
    declared = list(_DECLARED.finditer(text))
    stated = [found for found in _STATED.finditer(text) if not _in_doubt(text, found)]
    # A closing statement overrides a first thought, but only a bare word overrides "Verdict:".
    if stated and not text[stated[-1].end() :].strip(" .!\n"):
        closing = _grade(stated[-1]["word"])
        alone = text.rpartition("\n")[2].strip(" .!") == stated[-1]["word"]
        contested = declared and _grade(declared[-1]["word"]) != closing
        return None if contested and not alone else closing
    if declared:
        return _grade(declared[-1]["word"])
    grades = {_grade(found["word"]) for found in stated}
    return grades.pop() if len(grades) == 1 else None


def _in_doubt(text: str, found: re.Match[str]) -> bool:
    clause = re.split(r"[.!\n;]|\b(?:so|therefore|thus|but)\b", text[: found.start("word")])[-1]
    return _DOUBT.search(clause) is not None


def _grade(word: str) -> Grade | None:
    negated = word.startswith(("not ", "nt "))
    if _HEDGE.search(word):
        return None
    if "refus" in word:
        return None if negated else "refuse"
    if word.endswith("incorrect"):
        return None if negated else "incorrect"
    return "incorrect" if negated else "correct"


def chance_of_correct(verdict: Grade, tokens: Sequence[Token]) -> float | None:
    """The probability of `correct` among the three verdicts, where the verdict's word begins."""
    text = "".join(token.text.lower() for token in tokens)
    said = list(re.finditer(rf"(?<![a-z])(?:{'|'.join(GRADES)})", text))
    # After reasoning that names other verdicts, or in "not correct", the position tells nothing.
    if not said or said[-1][0] != verdict:
        return None
    end = 0
    for token in tokens:
        end += len(token.text.lower())
        if end > said[-1].start():
            break
    mass = dict.fromkeys(GRADES, 0.0)
    for option, logprob in {**token.alternatives, token.text: token.logprob}.items():
        start = option.lower().strip(" \n*\"':.")
        for grade in GRADES:
            if start and grade.startswith(start):
                mass[grade] += math.exp(min(logprob, 0))
    # A schema can force a verdict on a model that would mostly have said something else.
    total = sum(mass.values())
    return mass["correct"] / total if token.alternatives and total >= 0.5 else None
