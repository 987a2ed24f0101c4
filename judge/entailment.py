"""The faithfulness judge that needs no key: does the context entail each sentence of the answer?"""

import math
from collections.abc import Sequence
from functools import cache

from backends.entailment import ENTAILMENT, Entailment, identify_entailment
from judge.metrics.neural import best_support
from judge.normalising import sentences
from judge.protocol import Case, Metric
from study import Content, transcript

MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
"""Unlike a model trained on MNLI alone, it has seen premises of a paragraph."""
WINDOW = 400
"""Tokens of context at a time, which leaves a model of 512 room for the sentence."""


def entailment(model: str = MODEL, *, threshold: float = 0.5, device: str | None = None) -> Metric:
    """Scores an answer by its least entailed sentence, each against its best window of context."""
    revision = identify_entailment(model)
    loaded = cache(lambda: Entailment(model, device=device))

    def scores(cases: Sequence[Case]) -> list[float]:
        texts = [
            (
                loaded().windows(transcript(case.fields.get("context", "")), WINDOW),
                claims(case.fields.get("answer", case.answer)),
            )
            for case in cases
        ]
        found = iter(best_support(loaded(), list(filter(all, texts))))
        return [float(next(found)[:, ENTAILMENT].min()) if all(x) else math.nan for x in texts]

    settings = {
        "method": "entailment",
        "model": model,
        "revision": revision,
        "window": WINDOW,
        "threshold": threshold,
    }
    undefined = "the context or the answer is empty"
    return Metric("entailment", settings, scores, costly=True, kind="judge", undefined=undefined)


def claims(answer: Content) -> list[str]:
    """The sentences that state something; of a chat, the assistant's.

    >>> claims("Here is a summary:\\n1. It rained. Nobody came.")
    ['It rained.', 'Nobody came.']
    """
    parts = [answer] if isinstance(answer, str) else answer
    texts = [
        part if isinstance(part, str) else part["content"]
        for part in parts
        if isinstance(part, str) or part["role"] == "assistant"
    ]
    every = sentences("\n".join(texts))
    stating = [one for one in every if any(map(str.isalpha, one)) and not one.endswith(":")]
    return stating or every
