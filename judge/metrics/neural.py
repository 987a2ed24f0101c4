"""The scores that need a model: BERTScore, SummaC, UniEval, and entailment by the context."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backends.encoder import Encoder, YesNo
from backends.entailment import CONTRADICTION, ENTAILMENT, Entailment, identify_entailment
from backends.loading import model_revision
from judge.normalising import sentences, statements
from judge.protocol import Case, Metric
from study import UserError, transcript

Pairs = Sequence[tuple[str, str]]
"""Each is a reference and an answer, in that order."""

# The layers that Zhang et al. tuned, by the last part of a model's name.
_BERTSCORE_LAYERS = {
    "roberta-large": 17,
    "roberta-base": 10,
    "bert-base-uncased": 9,
    "bert-base-multilingual-cased": 9,
    "distilbert-base-uncased": 5,
    "xlm-roberta-base": 9,
}
MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
"""Unlike a model trained on MNLI alone, it has seen premises of a paragraph."""
WINDOW = 400
"""Tokens of context at a time, which leaves a model of 512 room for the sentence."""


def bertscore(
    model: str = "FacebookAI/roberta-large",
    *,
    layer: int | None = None,
    threshold: float = 0.85,
    device: str | None = None,
) -> Metric:
    """BERTScore F1 (Zhang et al., 2020), with no idf weights and no rescaling."""
    chosen = _BERTSCORE_LAYERS.get(model.rpartition("/")[2]) if layer is None else layer
    if chosen is None:
        raise UserError(f"No BERTScore layer is known for {model}. Choose one with --layer.")
    encoder = cache(lambda: Encoder(model, chosen, device=device))

    def scores(pairs: Pairs) -> list[float]:
        vectors = encoder().vectors([text for pair in pairs for text in pair])
        result = []
        for reference, answer in pairs:
            cosines = vectors[answer] @ vectors[reference].T
            # As in bert-score, the two markers can be matched to, but are not averaged over.
            precision, recall = cosines.max(1)[1:-1].mean(), cosines.max(0)[1:-1].mean()
            result.append(float(2 * precision * recall / (precision + recall)))
        return result

    return _metric("bertscore", model, scores, empty=0.0, threshold=threshold, layer=chosen)


def summac(
    model: str = "tals/albert-xlarge-vitaminc-mnli",
    *,
    threshold: float = 0.0,
    device: str | None = None,
) -> Metric:
    """SummaC zero-shot (Laban et al., 2022), keeping the short sentences that it drops."""
    entailment = cache(lambda: Entailment(model, device=device))

    def scores(pairs: Pairs) -> list[float]:
        split = [(sentences(reference), sentences(answer)) for reference, answer in pairs]
        return [
            float((best[:, ENTAILMENT] - best[:, CONTRADICTION]).mean())
            for best in best_support(entailment(), split)
        ]

    return _metric("summac", model, scores, empty=-1.0, threshold=threshold)


def best_support(
    model: Entailment, texts: Sequence[tuple[Sequence[str], Sequence[str]]]
) -> list[NDArray[np.float64]]:
    """Per (premises, claims), a row for each claim: each class's most over the premises."""
    asked = [(p, h) for premises, claims in texts for p in premises for h in claims]
    found = dict(zip(asked, model.probabilities(asked), strict=True))
    return [
        np.max([[found[p, h] for h in claims] for p in premises], axis=0)
        for premises, claims in texts
    ]


def unieval(
    model: str = "MingZhong/unieval-fact", *, threshold: float = 0.5, device: str | None = None
) -> Metric:
    """UniEval's factual consistency (Zhong et al., 2022), averaged over the answer's sentences."""
    yes_no = cache(lambda: YesNo(model, words=("Yes", "No"), device=device))

    def scores(pairs: Pairs) -> list[float]:
        claims = [sentences(answer) for _, answer in pairs]
        # The checkpoint was trained on this input format, with real end-of-text tokens in it.
        question = "question: Is this claim consistent with the document?"
        prompts = [
            (question, f"claim: {claim}", f"document: {reference}")
            for (reference, _), some in zip(pairs, claims, strict=True)
            for claim in some
        ]
        chances = 1 / (1 + np.exp(-yes_no().log_odds(prompts)))
        ends = np.cumsum([len(some) for some in claims])
        return [float(part.mean()) for part in np.split(chances, ends[:-1])]

    return _metric("unieval", model, scores, empty=0.0, threshold=threshold)


def _metric(
    name: str, model: str, of_pairs: Callable[[Pairs], list[float]], empty: float, **settings: Any
) -> Metric:
    """The best score over the references; an empty answer gets `empty`, the lowest there is."""

    def scores(cases: Sequence[Case]) -> list[float]:
        each = [[(one.strip(), case.answer.strip()) for one in case.references] for case in cases]
        pairs = list(dict.fromkeys(pair for some in each for pair in some if all(pair)))
        found = dict(zip(pairs, of_pairs(pairs), strict=True)) if pairs else {}
        return [max((found.get(pair, empty) for pair in some), default=empty) for some in each]

    recorded = {"method": name, "model": model, "revision": model_revision(model), **settings}
    return Metric(name, recorded, scores, costly=True)


def entailment(model: str = MODEL, *, threshold: float = 0.5, device: str | None = None) -> Metric:
    """Scores an answer by its least entailed sentence, each against its best window of context."""
    weights = {"model": model, "revision": identify_entailment(model, checker=True)}
    loaded = cache(lambda: Entailment(model, device=device, checker=True))

    def scores(cases: Sequence[Case]) -> list[float]:
        texts = []
        for case in cases:
            windows = loaded().windows(transcript(case.fields.get("context", "")), WINDOW)
            answer = case.answer if case.unit else case.fields.get("answer", case.answer)
            said = statements(answer)
            # A list's lead-in is half a sentence, which would often be the least entailed.
            texts.append((windows, [x for x in said if not x.endswith(":")] or said))
        found = iter(best_support(loaded(), list(filter(all, texts))))
        return [float(next(found)[:, ENTAILMENT].min()) if all(x) else math.nan for x in texts]

    settings = {"method": "entailment", **weights, "window": WINDOW, "threshold": threshold}
    undefined = "the context or the answer is empty"
    return Metric("entailment", settings, scores, costly=True, kind="judge", undefined=undefined)
