"""Chooses each next token from a generation's own random stream, and ends the generation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from backends.generation.protocol import Sampling
from backends.generation.tokens import ChatCodec


@dataclass(frozen=True, eq=False)
class Trace:
    """For each token of a reply, its log-probability and its state at the middle layer."""

    logprobs: NDArray[np.float64]
    states: NDArray[np.float32]


class Draft:
    """One generation while it is being written."""

    def __init__(self, key: str, draw: int, sampling: Sampling, vocabulary: ChatCodec) -> None:
        self.tokens: list[int] = []
        self.finished = False
        self.truncated = False
        self.temperature = sampling.temperature(draw)
        self.max_tokens = sampling.max_tokens
        self.random = np.random.default_rng(sampling.seed_for(key, draw))
        self._sampling = sampling
        self._vocabulary = vocabulary
        self._begun = False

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
        """The reply so far, without the white space around it."""
        text = self._vocabulary.text(self.tokens).strip()
        return text.partition("\n")[0].strip() if self._sampling.single_line else text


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
