"""Tell an answer that declines from one that tries."""

import re

from judge.normalising import sentences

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
