"""Runs models that read texts and write none: for token vectors, or for the odds of a yes."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backends.errors import BackendError
from backends.loading import LoadedModel, is_out_of_memory, load_model, release_memory, trim_heap

_CUT = {"truncation": True, "max_length": 512, "split_special_tokens": True}


def by_length(
    loaded: LoadedModel, encoded: Mapping[str, list[Any]], read: Callable[[Any], Iterable[Any]]
) -> list[Any]:
    """What `read` makes of each tokenized text. It is given them in padded batches."""
    import torch

    lengths, on_cpu = [len(ids) for ids in encoded["input_ids"]], loaded.device.type == "cpu"
    # Longest first: batches hold little padding, and too large a batch shows at once.
    waiting = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    found, tokens = dict[int, Any](), 512 if on_cpu else 16_384
    while waiting:
        longest = lengths[waiting[0]]
        rows = waiting[: max(1, tokens // longest)]
        if on_cpu:  # A CPU pays for padding in full, and gains little from more than a few rows.
            rows = [row for n, row in enumerate(rows) if n < 4 or lengths[row] >= 0.9 * longest]
        batch = {key: [values[row] for row in rows] for key, values in encoded.items()}
        try:
            with torch.inference_mode():
                padded = loaded.tokenizer.pad(batch, return_tensors="pt").to(loaded.device)
                found.update(zip(rows, read(padded), strict=True))
            waiting = waiting[len(rows) :]
        except (RuntimeError, MemoryError) as error:
            if len(rows) == 1 or not is_out_of_memory(error):
                raise
            tokens = len(rows) // 2 * longest
            release_memory()
    trim_heap()
    return [found[row] for row in range(len(lengths))]


class Encoder:
    """A BERT-style model, loaded on creation. Layer 0 is its embeddings."""

    def __init__(self, model: str, layer: int, *, device: str | None = None) -> None:
        self._loaded = load_model(model, "AutoModel", device=device, dtype="float32")
        layers = self._loaded.model.config.num_hidden_layers
        if not 0 <= layer <= layers:
            raise BackendError(f"{model} has {layers} layers. Give a --layer from 0 to {layers}.")
        self._layer = layer

    def vectors(self, texts: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        """Per text, a unit vector for each token, from the opening marker to the closing one."""
        distinct = list(dict.fromkeys(texts))
        # As in bert-score: RoBERTa has other tokens for a word with no space before it.
        encoded = self._loaded.tokenizer([f" {text}" for text in distinct or [""]], **_CUT)
        return dict(zip(distinct, by_length(self._loaded, encoded, self._read), strict=False))

    def _read(self, batch: Any) -> list[NDArray[np.float32]]:
        states = self._loaded.model(**batch, output_hidden_states=True).hidden_states[self._layer]
        units = (states / states.norm(dim=-1, keepdim=True)).cpu().numpy()
        masks = batch["attention_mask"].bool().cpu().numpy()
        return [rows[mask] for rows, mask in zip(units, masks, strict=True)]


def _concerns_the_user(record: logging.LogRecord) -> bool:
    # Flan-T5's config claims tied weights that it does not have, and transformers copes.
    return "will NOT tie them" not in record.getMessage()


class YesNo:
    """A sequence-to-sequence model, loaded on creation. `words` are its yes and its no."""

    def __init__(
        self, model: str, *, words: tuple[str, str] = ("yes", "no"), device: str | None = None
    ) -> None:
        logging.getLogger("transformers.modeling_utils").addFilter(_concerns_the_user)
        # Always float32: T5 overflows in half precision.
        self._loaded = load_model(model, "AutoModelForSeq2SeqLM", device=device, dtype="float32")
        encode = self._loaded.tokenizer.encode
        self._words = [encode(word, add_special_tokens=False)[0] for word in words]
        if self._words[0] == self._words[1]:
            raise BackendError(f"{model} has no tokens for yes and no. Use a Flan-T5 model.")

    def log_odds(self, prompts: Sequence[Sequence[str]]) -> NDArray[np.float64]:
        """log P(yes) - log P(no) for the first token of the reply to each prompt.

        A prompt is one or more parts, each of which is closed by the end-of-text token.
        """
        parts = (self._loaded.tokenizer(list(each), **_CUT)["input_ids"] for each in prompts)
        encoded = {"input_ids": [list(chain(*each)) for each in parts]}
        return np.array(by_length(self._loaded, encoded, self._read), dtype=np.float64)

    def _read(self, batch: Any) -> Any:
        model, tokens = self._loaded.model, batch["input_ids"]
        start = tokens.new_full((len(tokens), 1), model.config.decoder_start_token_id)
        logits = model(**batch, decoder_input_ids=start, use_cache=False).logits
        yes, no = logits[:, 0, self._words].T
        return (yes - no).tolist()
