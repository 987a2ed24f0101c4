"""A chat request and its reply, and their form on an OpenAI-compatible wire."""

import json
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Token:
    """A generated token, with the likeliest tokens at its position if those were asked for."""

    text: str
    logprob: float
    alternatives: Mapping[str, float]


@dataclass(frozen=True)
class ChatReply:
    """A completion, or only the `error`. `text` and `tokens` are None if the server sent none."""

    text: str | None = None
    finish_reason: str | None = None
    tokens: tuple[Token, ...] | None = None
    completion_tokens: int = 0
    model: str | None = None
    """The model that the server says it used."""
    error: str | None = None
    reasoned: bool = False
    """Whether the model thought first, apart from its text."""
    fingerprint: str | None = None
    prompt_tokens: int = 0
    seconds: float = field(default=0.0, compare=False)
    """From sending the request to its reply, without any wait or attempt before."""


@dataclass(frozen=True)
class ChatRequest:
    """One chat completion to ask for. A setting left as None is not sent."""

    messages: Sequence[Mapping[str, str]]
    temperature: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    stop: Sequence[str] | None = None
    logprobs: bool = False
    top_logprobs: int | None = None
    schema: Mapping[str, Any] | None = None
    """A JSON schema that the reply should follow."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Further body fields, such as `top_k`. Each is dropped if the server rejects it."""
    stated: Mapping[str, Any] = field(default_factory=dict)
    """The user's own body fields, which replace any of ours and are never dropped."""

    def body(self, model: str, rejected: Set[str]) -> dict[str, Any]:
        """The JSON to send, without the parameters that the server has `rejected`."""
        logprobs = self.stated.get("logprobs", self.logprobs and "logprobs" not in rejected)
        newer = "max_tokens" in rejected or "max_completion_tokens" in self.stated
        limit = "max_completion_tokens" if newer else "max_tokens"
        schema = {"name": "reply", "strict": True, "schema": self.schema}
        optional = {
            limit: self.max_tokens,
            "temperature": self.temperature,
            "seed": self.seed,
            "stop": list(self.stop) if self.stop else None,
            "logprobs": logprobs or None,
            "top_logprobs": self.top_logprobs if logprobs else None,
            "response_format": self.schema and {"type": "json_schema", "json_schema": schema},
            **self.extra,
            **self.stated,
        }
        sent = {key: x for key, x in optional.items() if x is not None and key not in rejected}
        return {"model": model, "messages": [dict(message) for message in self.messages], **sent}

    def was_cut(self, reply: ChatReply) -> bool:
        """Whether the server counts fewer tokens than the prompt can have, though it said 200.

        Hardly a tokenizer joins two words. Some servers count only what they have not cached, so a
        small count is believed only of Ollama. That cuts to its context's size, or to half and 2.
        """
        text, read = " ".join(each["content"] for each in self.messages), reply.prompt_tokens
        usual, ollama = len(text.encode()) / 4, reply.fingerprint == "fp_ollama"
        # Where no spaces part the words, as in Chinese, twelve bytes take a token at least.
        fewest = min(usual, sum(1 + len(word.encode()) // 12 for word in text.split()))
        if ollama and 500 < read < usual and 1 in (read.bit_count(), (read - 2).bit_count()):
            return True
        return (0 if ollama else 1000) < read < 0.9 * fewest - 200

    def unmet(self, reply: ChatReply) -> Iterator[str]:
        """The parameters that a reply shows no sign of."""
        if reply.text and reply.finish_reason != "length":
            if self.stated.get("logprobs", self.logprobs) and not reply.tokens:
                yield "logprobs"
            if self.schema and "response_format" not in self.stated and not _is_json(reply.text):
                yield "response_format"
        # Ollama's OpenAI-compatible API has no field for it, nor for min-p or the penalty.
        if "top_k" in self.extra and reply.fingerprint == "fp_ollama":
            yield "top_k"


def read_reply(body: Any) -> ChatReply | None:
    """The reply in a response's JSON, or None if it is no chat completion."""
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, text = choice["message"], choice["message"].get("content")
        thought = message.get("reasoning_content") or message.get("reasoning")
        if isinstance(text, list):  # Some servers send typed parts, with the thinking among them.
            thought = thought or any(part.get("type") == "thinking" for part in text)
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        thought = thought or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        return ChatReply(
            # A token limit can cut a character in half, and a lone surrogate cannot be stored.
            None if text is None else text.encode(errors="replace").decode(),
            choice.get("finish_reason"),
            _read_tokens(choice.get("logprobs")),
            int(usage.get("completion_tokens") or 0),
            body.get("model"),
            reasoned=bool(thought),
            fingerprint=body.get("system_fingerprint"),
            prompt_tokens=int(usage.get("prompt_tokens") or 0),
        )
    except (AttributeError, LookupError, TypeError, ValueError):
        return None


def _read_tokens(logprobs: Any) -> tuple[Token, ...] | None:
    def token(entry: Any) -> Token:
        known = (each for each in entry.get("top_logprobs") or () if each["logprob"] is not None)
        alternatives: dict[str, float] = {}
        for each in known:  # Two tokens may be spelt alike, and then their chances add up.
            before = alternatives.get(each["token"], -np.inf)
            alternatives[each["token"]] = float(np.logaddexp(before, float(each["logprob"])))
        return Token(entry["token"], float(entry["logprob"]), alternatives)

    try:
        return tuple(map(token, logprobs["content"]))
    except (KeyError, TypeError, ValueError):
        return None


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except ValueError:
        return False
