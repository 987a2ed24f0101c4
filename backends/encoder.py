"""Gives a text encoder's token vectors at one layer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backends.errors import BackendError
from backends.loading import load_model
from backends.workers import batches

_BATCH = 16
_MOST_TOKENS = 512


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
        import torch

        found = {}
        for some in batches(sorted(dict.fromkeys(texts), key=len), _BATCH):
            batch = self._loaded.tokenizer(
                # As in bert-score: RoBERTa has other tokens for a word with no space before it.
                [f" {text}" for text in some],
                padding=True,
                truncation=True,
                max_length=_MOST_TOKENS,
                split_special_tokens=True,
                return_tensors="pt",
            ).to(self._loaded.device)
            with torch.inference_mode():
                states = self._loaded.model(**batch, output_hidden_states=True).hidden_states
            units = torch.nn.functional.normalize(states[self._layer], dim=-1)
            for text, rows, mask in zip(some, units, batch["attention_mask"], strict=True):
                found[text] = rows[mask.bool()].cpu().numpy()
        return found
