"""Generates through an OpenAI-compatible endpoint, keeping all that its replies tell."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from backends.endpoint.chat import ChatReply, ChatRequest, Token
from backends.endpoint.client import Endpoint
from backends.errors import BackendError
from backends.generation.protocol import GeneratedText, KeyedPrompt, Response, Runtime, Sampling

# llama.cpp and vLLM apply top-k, top-p, min-p or a penalty of their own unless told not to.
_PLAIN_SAMPLING: dict[str, Any] = {
    "top_p": 1.0,
    "top_k": -1,
    "min_p": 0.0,
    "repetition_penalty": 1.0,
    "chat_template_kwargs": {"enable_thinking": False},
    "reasoning_effort": "none",  # Ollama's only switch for thinking.
}
_ONLY_THOUGHT = re.compile(r"(<think>((?!</think>).)*(</think>)?\s*)?", re.DOTALL)
_UNKNOWN_LOGPROB = -9999.0
"""What OpenAI and vLLM send for a log-probability that they do not have."""


class EndpointGenerator:
    """Generates at an endpoint, with a request for each text, so that each has its own seed."""

    def __init__(self, model: str, runtime: Runtime) -> None:
        self.batch_size = runtime.batch_size or runtime.endpoint.concurrency
        self._endpoint = Endpoint(model, runtime.endpoint)

    def generate(self, requests: Sequence[KeyedPrompt], sampling: Sampling) -> list[Response]:
        """Return one response per request, in order; one failed draw fails its request."""
        draws = range(sampling.draws + 1)
        temperatures = set(map(sampling.temperature, draws))
        asked = (
            ((n, draw), self._request(request, draw, sampling))
            for n, request in enumerate(requests)
            for draw in draws
        )
        replies: dict[tuple[int, int], ChatReply] = {}
        for group in self._endpoint.complete_many(asked):
            replies.update(group)
            if "temperature" in self._endpoint.rejected and temperatures != {1}:
                raise BackendError(
                    f"{self._endpoint.model} samples only at its own temperature of 1. "
                    "Use another model, or accept that with --temperature 1."
                )
        by_request = ([replies[n, draw] for draw in draws] for n in range(len(requests)))
        return [self._response(each, sampling) for each in by_request]

    def measure(self, requests: Sequence[KeyedPrompt], texts: Sequence[str]) -> list[GeneratedText]:
        """Fail: a chat endpoint gives no probabilities for a text that it did not write."""
        raise BackendError(
            f"The endpoint's model {self._endpoint.model} cannot score a given text. "
            "Use a system that was generated with a local model."
        )

    def close(self) -> None:
        self._endpoint.close()

    def _request(self, request: KeyedPrompt, draw: int, sampling: Sampling) -> ChatRequest:
        return ChatRequest(
            request.messages,
            temperature=sampling.temperature(draw),
            max_tokens=sampling.max_tokens,
            seed=sampling.seed_for(request.key, draw) % 2**31,
            stop=["\n"] if sampling.single_line else None,
            logprobs=True,
            extra={} if self._endpoint.host == "api.openai.com" else _PLAIN_SAMPLING,
        )

    def _response(self, replies: Sequence[ChatReply], sampling: Sampling) -> Response:
        for reply in replies:
            if error := _failure(reply, sampling):
                return Response((), error=error)
        details = {"endpoint": self._endpoint.address, "served": str(replies[0].model or "")}
        generations = [_generation(reply, sampling) for reply in replies]
        return Response(generations, details=details, dropped=self._endpoint.dropped())


def _failure(reply: ChatReply, sampling: Sampling) -> str | None:
    """Why a reply is no answer. An empty one is an answer only if the model chose to end there."""
    if reply.error:
        return reply.error
    text, cut_off = sampling.kept(reply.text or ""), reply.finish_reason == "length"
    if _ONLY_THOUGHT.fullmatch(text) and (text or reply.reasoned or cut_off):
        return (
            "the reply ended before any answer; raise --max-tokens, switch the model's reasoning "
            "off at the server, or use another model"
        )
    if reply.text is None or reply.finish_reason == "content_filter":
        return f"no content (finish reason: {reply.finish_reason})"
    return None


def _generation(reply: ChatReply, sampling: Sampling) -> GeneratedText:
    whole, text = (reply.text or "").strip(), sampling.kept(reply.text or "")
    truncated = reply.finish_reason == "length" and text == whole
    if not text:
        return GeneratedText("", 0, truncated, np.empty(0))
    if reply.reasoned:  # Its count and its tokens may be those of the reasoning too.
        return GeneratedText(text, None, truncated)
    if not reply.tokens:
        count = reply.completion_tokens if text == whole else 0
        return GeneratedText(text, count or None, truncated)
    tokens = _first_line(reply.tokens) if sampling.single_line else list(reply.tokens)
    # Some servers list the token that ended the reply, blank or spelt out; OpenAI does not.
    last = tokens[-1].text
    ended = last == "" or (last.startswith("<") and last.endswith(">") and not text.endswith(last))
    if ended and not truncated:
        tokens.pop()
    logprobs = np.array([token.logprob for token in tokens])
    known = bool(np.all(logprobs > _UNKNOWN_LOGPROB))
    return GeneratedText(text, len(tokens), truncated, logprobs if known else None)


def _first_line(tokens: Sequence[Token]) -> list[Token]:
    written = ""
    for count, token in enumerate(tokens):
        before = written
        written = (written + token.text).lstrip()
        if "\n" in written:
            adds_text = written.partition("\n")[0].rstrip() != before.rstrip()
            return list(tokens[: count + adds_text])
    return list(tokens)
