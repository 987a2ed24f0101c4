"""Asks a T5-style model yes-or-no questions, and reads its odds without generating."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backends.errors import BackendError
from backends.loading import load_model

_MOST_TOKENS = 512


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
        self._batch_tokens = 512 if self._loaded.device.type == "cpu" else 8192

    def log_odds(self, prompts: Sequence[Sequence[str]]) -> NDArray[np.float64]:
        """log P(yes) - log P(no) for the first token of the reply to each prompt.

        A prompt is one or more parts, each of which is closed by the end-of-text token.
        """
        import torch

        model, tokenizer = self._loaded.model, self._loaded.tokenizer
        encoded = [self._encode(parts) for parts in prompts]
        odds = np.empty(len(prompts))
        # Longest first, and by tokens, so that one long prompt does not pad many short ones.
        waiting = sorted(range(len(prompts)), key=lambda row: -len(encoded[row]))
        while waiting:
            count = max(1, self._batch_tokens // len(encoded[waiting[0]]))
            rows, waiting = waiting[:count], waiting[count:]
            batch = tokenizer.pad(
                {"input_ids": [encoded[row] for row in rows]}, return_tensors="pt"
            ).to(self._loaded.device)
            start = torch.full_like(batch["input_ids"][:, :1], model.config.decoder_start_token_id)
            with torch.inference_mode():
                logits = model(**batch, decoder_input_ids=start, use_cache=False).logits
            yes, no = logits[:, 0, self._words].T
            odds[rows] = (yes - no).cpu().numpy()
        return odds

    def _encode(self, parts: Sequence[str]) -> list[int]:
        encoded = self._loaded.tokenizer(
            list(parts), truncation=True, max_length=_MOST_TOKENS, split_special_tokens=True
        )
        return [token for part in encoded["input_ids"] for token in part]
