"""Asks a natural-language-inference model whether one text entails another."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backends.encoder import by_length
from backends.errors import BackendError, log
from backends.loading import choose_dtype, load_model, model_revision, read_config, release_memory

DEFAULT_ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-small"
CLASSES = ("entailment", "neutral", "contradiction")
ENTAILMENT, NEUTRAL, CONTRADICTION = range(3)
_FACT_CHECKING = {
    "supports": "entailment",
    "not enough info": "neutral",
    "refutes": "contradiction",
}
"""What models trained on FEVER or VitaminC call the classes."""
_SUPPORTED = re.compile(r"entail(ment|ed)|support(s|ed)|consistent|faithful|grounded|factual|yes")
_FACTCG = (
    '{}\n\nChoose your answer: based on the paragraph above can we conclude that "{}"?\n\n'
    "OPTIONS:\n- Yes\n- No\nI think the answer is "
)
"""The input format that FactCG was trained on, up to 2,048 tokens."""
NEAR_TIE = 0.5
"""In log odds. A decision this close is not left to rounded arithmetic."""


class Entailment:
    """A three-class NLI model or, with `checker`, also one of two classes. Loaded on creation.

    On a CPU, a `dtype` that comes to bfloat16 speeds up `entails`. Probabilities are in float32.
    """

    def __init__(
        self,
        model: str = DEFAULT_ENTAILMENT_MODEL,
        *,
        revision: str | None = None,
        device: str | None = None,
        dtype: str | None = "float32",
        checker: bool = False,
    ) -> None:
        # DeBERTa overflows if all of it runs in half precision.
        head = "AutoModelForSequenceClassification"
        self._loaded = load_model(model, head, revision=revision, device=device, dtype="float32")
        from backends.speedups import pack_linear_layers, round_linear_layers, trim_deberta

        self.name = model
        config = self._loaded.model.config
        self._columns = _class_columns(model, config.id2label, checker)
        self._max_tokens = min(
            self._loaded.tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512)
        )
        # ALBERT tells the two texts apart by these, and its tokenizer leaves them out unasked.
        self._segments = getattr(config, "type_vocab_size", 0) > 1
        self.batch_size = 32 if self._loaded.device.type == "cpu" else 256
        """How many questions' pairs it takes to fill the batches."""
        trim_deberta(self._loaded.model)
        rounds = choose_dtype(self._loaded.device, dtype) == "bfloat16"
        self._rounding = round_linear_layers(self._loaded.model) if rounds else []
        if self._rounding:
            log.info("Its linear layers run in bfloat16, except near a tie.")
        else:
            pack_linear_layers(self._loaded.model)

    def entails(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        """Whether entailment is the likeliest class of each (premise, hypothesis)."""
        found = self.probabilities(pairs, rounded=True)
        if self._rounding:
            odds = found[:, ENTAILMENT] / found[:, [NEUTRAL, CONTRADICTION]].max(axis=1)
            near = np.flatnonzero((odds > math.exp(-NEAR_TIE)) & (odds < math.exp(NEAR_TIE)))
            found[near] = self.probabilities([pairs[row] for row in near.tolist()])
        return list(found.argmax(axis=1) == ENTAILMENT)

    def probabilities(
        self, pairs: Sequence[tuple[str, str]], *, rounded: bool = False
    ) -> NDArray[np.float64]:
        """Return a row per (premise, hypothesis): entailment, neutral, contradiction.

        A checker's has two columns, of which the first is support.
        A pair longer than the model's context loses the end of its longer text. `rounded` lets
        the linear layers run in bfloat16.
        """
        for layer in self._rounding:
            layer.rounds = rounded
        distinct = list(dict.fromkeys(pairs))
        if not distinct:
            return np.empty((0, len(CLASSES)))
        encoded = self._encoded(distinct)
        found = dict(zip(distinct, by_length(self._loaded, encoded, self._classify), strict=True))
        return np.array([found[pair] for pair in pairs], dtype=np.float64)

    def windows(self, text: str, size: int) -> list[str]:
        """A text in overlapping parts of equal length, of at most `size` tokens each."""
        spans = self._loaded.tokenizer(
            text.strip(), add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        if not spans:
            return []
        overlap = size // 8
        count = max(1, math.ceil((len(spans) - overlap) / (size - overlap)))
        step = math.ceil((len(spans) - overlap) / count)
        parts = (spans[n * step : (n + 1) * step + overlap] for n in range(count))
        return [text.strip()[part[0][0] : part[-1][1]].strip() for part in parts]

    def close(self) -> None:
        """Give back the model's memory."""
        del self._loaded, self._rounding
        release_memory()

    def _encoded(self, pairs: Sequence[tuple[str, str]]) -> Any:
        """The pairs' tokens, in the form that the model was trained on."""
        tokenizer, most = self._loaded.tokenizer, self._max_tokens
        cut = partial(tokenizer, truncation=True, split_special_tokens=True)
        family = _family(self.name) if len(self._columns) == 2 else None
        if family == "factcg":
            # A longer claim than the model takes costs the start of the text, not the question.
            tokenizer.truncation_side = "left"
            return cut([_FACTCG.format(*pair) for pair in pairs], max_length=2048)
        premises, hypotheses = map(list, zip(*pairs, strict=True))
        if family != "minicheck":
            return cut(premises, hypotheses, max_length=most, return_token_type_ids=self._segments)
        # One text, with a single end-of-text token between the two.
        ends, bare, rows = tokenizer("")["input_ids"], partial(cut, add_special_tokens=False), []
        for premise, hypothesis in pairs:
            claim = [tokenizer.eos_token_id, *bare(hypothesis, max_length=most // 2)["input_ids"]]
            text = bare(premise, max_length=most - len(claim) - len(ends))["input_ids"]
            rows.append([*ends[:1], *text, *claim, *ends[1:]])
        return {"input_ids": rows}

    def _classify(self, batch: Any) -> Any:
        return self._loaded.model(**batch).logits.softmax(-1)[:, self._columns].tolist()


def identify_entailment(model: str, revision: str | None = None, *, checker: bool = False) -> str:
    """Check that a model exists and tells entailment, without loading it; return its revision."""
    found, config = model_revision(model, revision), read_config(model, revision)
    # A configuration leaves out the names of two classes that have none.
    classifies = "SequenceClassification" in str(config.get("architectures"))
    names = config.get("id2label") or ({0: "0", 1: "1"} if classifies else {})
    _class_columns(model, names, checker)
    if _unnamed(names.values()) and not _family(model):
        log.warning("%s does not name its two classes. The second is taken as supported.", model)
    return found


def _family(model: str) -> str | None:
    """The checkers whose input has a format of its own. Only the name tells them."""
    return next((x for x in ("factcg", "minicheck") if x in Path(model).name.lower()), None)


def _unnamed(labels: Iterable[str]) -> bool:
    return sorted(str(each).lower().removeprefix("label_") for each in labels) == ["0", "1"]


def _class_columns(model: str, id2label: dict[int, str], checker: bool) -> list[int]:
    """Find each class by name: every model numbers them differently."""
    names = {str(label).lower().replace("_", " "): int(index) for index, label in id2label.items()}
    if checker and len(names) == 2:
        supported = [index for name, index in names.items() if _SUPPORTED.fullmatch(name)]
        if len(supported := [1] if _unnamed(id2label.values()) else supported) == 1:
            return [supported[0], 1 - supported[0]]
    index_of = {_FACT_CHECKING.get(name, name): index for name, index in names.items()}
    if set(index_of) != set(CLASSES):
        raise BackendError(
            f"{model} is not an entailment model: its classes are not "
            f"{', '.join(CLASSES)}. Use an MNLI model, such as {DEFAULT_ENTAILMENT_MODEL}."
        )
    return [index_of[name] for name in CLASSES]
