"""What goes into a generator and what comes out."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from backends.endpoint.options import EndpointOptions

PromptMessage = Mapping[str, str]
"""One turn of a chat, with the keys ``role`` and ``content``."""


@dataclass(frozen=True)
class KeyedPrompt:
    """A prompt, and the key (a question's id) that seeds its randomness."""

    key: str
    messages: Sequence[PromptMessage]


@dataclass(frozen=True)
class Sampling:
    """How to generate for each request: one answer, then ``draws`` draws. No top-k or top-p."""

    max_tokens: int = 32
    draws: int = 10
    answer_temperature: float = 0.1
    draw_temperature: float = 1.0
    single_line: bool = True
    seed: int = 0

    def temperature(self, draw: int) -> float:
        """Return the temperature of a generation; draw 0 is the answer."""
        return self.draw_temperature if draw else self.answer_temperature

    def kept(self, text: str) -> str:
        """What counts of a reply: its first line or all of it, without the space around that."""
        return text.strip().partition("\n")[0].strip() if self.single_line else text.strip()

    def seed_for(self, key: str, draw: int) -> int:
        """Return a seed that depends on neither the batch, the order nor the process."""
        digest = hashlib.sha256(f"{self.seed}\n{draw}\n{key}".encode()).digest()
        return int.from_bytes(digest[:8])


@dataclass(frozen=True, eq=False)
class GeneratedText:
    """One generated text. The token that ended it is not part of it.

    ``logprobs`` are the model's own, before temperature. ``gram`` is the `centred_gram` of the
    tokens' states at the middle layer. Whatever the generator cannot know is None.
    """

    text: str
    token_count: int | None
    truncated: bool
    logprobs: NDArray[np.float64] | None = None
    gram: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class Response:
    """A request's answer followed by its draws.

    ``draw_gram`` is the `centred_gram` of the last token's state of each draw that has a token.
    ``details`` says what produced them, and ``dropped`` which settings a server refused.
    A request that failed has only its ``error``.
    """

    generations: Sequence[GeneratedText]
    draw_gram: NDArray[np.float64] | None = None
    details: Mapping[str, str] = field(default_factory=dict)
    error: str | None = None
    dropped: Sequence[str] = ()


class Generator(Protocol):
    """A model that answers prompts."""

    batch_size: int

    def generate(self, requests: Sequence[KeyedPrompt], sampling: Sampling) -> list[Response]:
        """Return one response per request, in order."""

    def measure(self, requests: Sequence[KeyedPrompt], texts: Sequence[str]) -> list[GeneratedText]:
        """Return each text as if it had been generated for its request (teacher forcing)."""

    def close(self) -> None:
        """Give back the model's memory or the connections."""


@dataclass(frozen=True)
class Runtime:
    """Where and how fast a model runs. None of it changes the results by more than rounding."""

    device: str | None = None
    dtype: str | None = None
    batch_size: int | None = None
    tuned: bool = True
    endpoint: EndpointOptions = field(default_factory=EndpointOptions)
    ray: str | None = None


def centred_gram(states: NDArray[np.floating]) -> NDArray[np.float64]:
    """Centre each row over its dimensions, and return the rows' inner products.

    In float64: entries reach 1e6, and the detectors read eigenvalues near 1e-3.
    """
    centred = states.astype(np.float64)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred @ centred.T
