"""The words in which an LLM judge gives its verdict on a criterion, and how sure they are."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from backends.endpoint.chat import Token
from study import QA, Positions, Task, UserError, Value, spelling
from study.files.values import CellError
from study.files.vocabulary import vocabularies

_AROUND_A_WORD = " \t\n*`\"':.,{}[]"
_NEGLIGIBLE = 0.01


class Terms:
    """A criterion's verdict words, with those of a prompt's own that `mapping` explains."""

    def __init__(
        self,
        task: Task = QA,
        criterion: str | None = None,
        mapping: Mapping[str, str] | None = None,
    ) -> None:
        mapping = mapping or {}
        if "*" in mapping:
            raise UserError("A judge's unknown words never get a default. Take * out of --map.")
        self.criterion = task.criterion(criterion)
        self._vocabulary = vocabularies(task, mapping)[self.criterion.name]
        self._words, options = self._vocabulary.words, self.criterion.scale.options
        own = {self._words.get(spelling(word)): word for word in reversed(list(mapping))}
        self.names: dict[Value, str] = {x.value: own.get(x.value, x.name) for x in options}
        """What the judge is told to call each option."""
        sides = task.pass_and_fail(criterion)
        passing = [word for word, value in self._words.items() if sides and value == sides[0]]
        self._denials = {f"not {word}": sides[1] for word in passing if sides}
        # A single letter counts only in the case that it is given in: "a" is an article.
        letters = [x for x in (*self.names.values(), *mapping) if len(x) == 1 and x.isalpha()]
        longer = [word for word in self._words if len(word) > 1 or not word.isalpha()]
        forms = [
            *([r"[-\u2212]?\d+(?:\.\d+)?"] if self.criterion.scale.numeric else []),
            *(spaced(word) for word in sorted(longer, key=len, reverse=True)),
            *(f"(?-i:{letter}|{letter.upper()})" for letter in letters),
        ]
        self.pattern = rf"(?<![\w-])(?:{'|'.join(forms)})(?!-?\w|\.\d)"
        """Matches any of the words."""

    def meaning(self, word: str) -> Value | None:
        """What a word stands for, or "not" and a word; None if nothing."""
        key = spelling(word)
        with suppress(CellError):
            return self._vocabulary(word)
        return self._denials.get(key)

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


def spaced(words: str) -> str:
    """A pattern for some words, whatever stands between them."""
    return r"[ _]+".join(map(re.escape, words.replace("_", " ").split()))
