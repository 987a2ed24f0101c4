"""Turns chats into tokens, chooses each next one from a reply's own random stream, and ends it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from backends.generation.protocol import PromptMessage, Sampling

# Llama 3.2 writes today's date into its prompt, and Qwen3 thinks aloud, unless told otherwise.
_TEMPLATE_OPTIONS = {"date_string": "26 Jul 2024", "enable_thinking": False}
_MARK = "\U0010fffd"


class ChatCodec:
    """A tokenizer, with the chat template and the end tokens of its model."""

    def __init__(self, tokenizer: Any, end_tokens: int | Sequence[int] | None) -> None:
        self._tokenizer = tokenizer
        listed = [end_tokens] if isinstance(end_tokens, int) else list(end_tokens or ())
        self.end_tokens = frozenset({*listed, tokenizer.eos_token_id} - {None})
        added = tokenizer.added_tokens_decoder.values()
        special = {*tokenizer.all_special_tokens, *(t.content for t in added if t.special), _MARK}
        self._special = re.compile("|".join(map(re.escape, sorted(special, key=len, reverse=True))))
        self.piece = cache(lambda token: self.text([token]))
        """The text of one token."""

    def prompt(self, messages: Sequence[PromptMessage]) -> list[int]:
        """Return the tokens of a chat, up to where the model's reply begins."""
        if not self._tokenizer.chat_template:
            return self._encode(_transcript(messages), literal=True, framed=True)
        # A question that spells a control token, such as <|im_end|>, must not end its turn.
        spelt = [text for m in messages for text in self._special.findall(m["content"])]
        marked = [{**m, "content": self._special.sub(_MARK, m["content"])} for m in messages]
        first, *rest = self._tokenizer.apply_chat_template(
            marked, tokenize=False, add_generation_prompt=True, **_TEMPLATE_OPTIONS
        ).split(_MARK)
        tokens = self._encode(first, literal=False)
        for text, following in zip(spelt, rest, strict=True):
            tokens += self._encode(text, literal=True) + self._encode(following, literal=False)
        return tokens

    def reply(self, text: str) -> list[int]:
        """Return the tokens of a text, as the model would write them after a prompt."""
        space = " " if text and not self._tokenizer.chat_template else ""
        return self._encode(space + text, literal=True)

    def text(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def _encode(self, text: str, *, literal: bool, framed: bool = False) -> list[int]:
        encoded = self._tokenizer(text, add_special_tokens=framed, split_special_tokens=literal)
        return list(encoded["input_ids"])


def _transcript(messages: Sequence[PromptMessage]) -> str:
    """Write a chat as running text, for a base model that has no template."""
    turns = (
        f" {m['content']}\n\n" if m["role"] == "assistant" else f"{m['content']}\nAnswer:"
        for m in messages
    )
    return "".join(turns)


@dataclass(frozen=True, eq=False)
class Trace:
    """For each token of a reply, its log-probability and its state at the middle layer."""

    logprobs: NDArray[np.float64]
    states: NDArray[np.float32]


class Draft:
    """One generation while it is being written. A decoder gives it its `trace` at the end."""

    trace: Trace

    def __init__(self, key: str, draw: int, sampling: Sampling, vocabulary: ChatCodec) -> None:
        self.tokens: list[int] = []
        self.finished = self.truncated = self._begun = False
        self.temperature = sampling.temperature(draw)
        self.max_tokens = sampling.max_tokens
        self.random = np.random.default_rng(sampling.seed_for(key, draw))
        self._sampling, self._vocabulary = sampling, vocabulary

    def add(self, token: int) -> bool:
        """Take the next token, and tell whether it is part of the reply or only ends it."""
        if token in self._vocabulary.end_tokens:
            self.finished = True
            return False
        piece = self._vocabulary.piece(token)
        # Line breaks before the first word do not count, or the reply would be empty.
        before, newline, _ = (piece if self._begun else piece.lstrip()).partition("\n")
        self._begun = self._begun or bool(piece.strip())
        self.finished = self._sampling.single_line and bool(newline)
        if self.finished and not before.strip():
            return False
        self.tokens.append(token)
        if not self.finished and len(self.tokens) >= self.max_tokens:
            self.finished = self.truncated = True
        return True

    @property
    def text(self) -> str:
        return self._sampling.kept(self._vocabulary.text(self.tokens))


def choose_tokens(logits: torch.Tensor, replies: Sequence[Draft]) -> torch.Tensor:
    """Sample a token for each reply from its row of logits, at the reply's temperature.

    An exponential race picks a block of the vocabulary, and a second one a token inside it. That
    is exact, and needs 2 sqrt(V) random numbers. A search in the cumulative sum needs only one,
    but there rounding shifts every boundary, so another batch size often gives another token.
    """
    rows, size = logits.shape
    width = math.ceil(math.sqrt(size))
    temperatures = logits.new_tensor([reply.temperature for reply in replies])[:, None]
    weights = logits.new_zeros(rows, width * width)
    scaled = (logits - logits.amax(1, keepdim=True)).div_(temperatures.clamp(min=1e-6))
    if scaled[:, 0].isnan().any():
        raise FloatingPointError("the model's logits are not finite")
    # Below the floor lie denormal numbers, which are slow, and which no race could pick.
    weights[:, :size] = scaled.clamp_(min=-80).exp_()
    blocks = weights.view(rows, width, width)
    noise = np.stack([reply.random.standard_exponential((2, width)) for reply in replies])
    clocks = torch.from_numpy(noise.astype(np.float32)).to(logits.device).clamp_(min=1e-20)
    block = (blocks.sum(2) / clocks[:, 0]).argmax(1)
    inside = (blocks[torch.arange(rows, device=logits.device), block] / clocks[:, 1]).argmax(1)
    return block * width + inside


def token_logprobs(logits: torch.Tensor, tokens: torch.Tensor) -> NDArray[np.float64]:
    """Return the log-probability that each row of raw logits gives its token."""
    chosen = logits.float().log_softmax(1).gather(1, tokens[:, None])[:, 0]
    return chosen.cpu().numpy().astype(np.float64)
