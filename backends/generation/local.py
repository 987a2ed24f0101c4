"""Generates with a local model: on the tuned path while it proves right, else on the plain one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

from backends.errors import BackendError, log
from backends.generation.drafts import ChatCodec, Draft, Trace, choose_tokens, token_logprobs
from backends.generation.protocol import (
    GeneratedText,
    KeyedPrompt,
    Response,
    Sampling,
    centred_gram,
)
from backends.generation.tuned import TUNED_MODEL_TYPES, TunedDecoder
from backends.loading import LoadedModel, is_out_of_memory, release_memory
from backends.speedups import pack_linear_layers

Decoded = TypeVar("Decoded")

# A Gram matrix grows with the square of the length; past this limit only the answer's is kept.
DRAW_GRAM_TOKENS = 64


class LocalGenerator:
    """A causal language model in this process."""

    def __init__(
        self, loaded: LoadedModel, *, batch_size: int | None = None, tuned: bool = True
    ) -> None:
        self.batch_size = batch_size or (16 if loaded.device.type == "cpu" else 64)
        self._loaded = loaded
        self._vocabulary = ChatCodec(loaded.tokenizer, loaded.model.generation_config.eos_token_id)
        self._plain = PlainDecoder(loaded)
        self._decoder: PlainDecoder | TunedDecoder = self._plain
        self._checked = False
        model_type = loaded.model.config.model_type
        if tuned and model_type in TUNED_MODEL_TYPES:
            pack_linear_layers(loaded.model)
            self._decoder = TunedDecoder(loaded)
        elif tuned:
            self._fall_back(f"it does not serve the architecture {model_type}")

    @property
    def tuned(self) -> bool:
        return self._decoder is not self._plain

    def generate(self, requests: Sequence[KeyedPrompt], sampling: Sampling) -> list[Response]:
        prompts = [self._prompt(request, sampling.max_tokens) for request in requests]

        def respond(batch: slice) -> list[Response]:
            replies = [
                [Draft(r.key, n, sampling, self._vocabulary) for n in range(sampling.draws + 1)]
                for r in requests[batch]
            ]
            self._decoder.generate(prompts[batch], replies)
            groups = zip(prompts[batch], replies, strict=True)
            self._check([(prompt, x.tokens, x.trace) for prompt, group in groups for x in group])
            path, device = "tuned" if self.tuned else "plain", self._loaded.device.type
            details = {"path": path, "device": device, "dtype": self._loaded.dtype}
            return [_response(group, details) for group in replies]

        return self._in_batches(respond, len(requests))

    def measure(self, requests: Sequence[KeyedPrompt], texts: Sequence[str]) -> list[GeneratedText]:
        replies = [self._vocabulary.reply(text) for text in texts]
        prompts = [self._prompt(r, len(reply)) for r, reply in zip(requests, replies, strict=True)]

        def replay(batch: slice) -> list[GeneratedText]:
            traces = self._decoder.replay(prompts[batch], replies[batch])
            self._check(list(zip(prompts[batch], replies[batch], traces, strict=True)))
            return [
                GeneratedText(text, len(t.logprobs), False, t.logprobs, centred_gram(t.states))
                for text, t in zip(texts[batch], traces, strict=True)
            ]

        return self._in_batches(replay, len(requests))

    def close(self) -> None:
        del self._loaded, self._plain, self._decoder
        release_memory()

    def _prompt(self, request: KeyedPrompt, reply_tokens: int) -> list[int]:
        prompt = self._vocabulary.prompt(request.messages)
        context = getattr(self._loaded.config, "max_position_embeddings", None)
        if context and len(prompt) + reply_tokens > context:
            raise BackendError(
                f"The question {request.key!r:.80} needs {len(prompt)} tokens for its prompt and "
                f"{reply_tokens} for the answer, but {self._loaded.name} reads only {context}. "
                "Shorten it, or lower the token limit."
            )
        return prompt

    def _in_batches(self, work: Callable[[slice], list[Decoded]], count: int) -> list[Decoded]:
        results: list[Decoded] = []
        while len(results) < count:
            size = min(self.batch_size, count - len(results))
            try:
                results += work(slice(len(results), len(results) + size))
            except Exception as error:  # A device or a transformers release can fail in any way.
                self._recover(error, size)
            else:
                continue
            # Only now has the traceback let go of the failed batch's tensors.
            release_memory()
        return results

    def _recover(self, error: Exception, size: int) -> None:
        name, device = self._loaded.name, self._loaded.device
        if is_out_of_memory(error):
            if size == 1:
                raise BackendError(
                    f"{name} ran out of memory on {device} with a single question. "
                    "Use fewer draws, a lower token limit or a smaller model."
                ) from error
            self.batch_size = size // 2
            log.warning("Out of memory: going on with batches of %d.", self.batch_size)
            if self.tuned:
                self._decoder = TunedDecoder(self._loaded)
        elif self.tuned:
            self._fall_back(str(error).partition("\n")[0] or type(error).__name__)
        elif isinstance(error, FloatingPointError):
            raise BackendError(
                f"{name} gives logits that are not finite in torch.{self._loaded.dtype} on "
                f"{device}. Use the dtype float32."
            ) from error
        else:
            raise error

    def _fall_back(self, reason: str) -> None:
        log.warning(
            f"The tuned path is off for {self._loaded.name} on {self._loaded.device}: {reason}. "
            "Using plain `generate`, which is slower."
        )
        self._decoder = self._plain

    def _check(self, batch: Sequence[tuple[list[int], list[int], Trace]]) -> None:
        """Compare the first batch's shortest and longest sequence with a plain forward pass."""
        if self._checked or not self.tuned:
            return
        written = sorted((row for row in batch if row[1]), key=lambda row: len(row[0] + row[1]))
        exact = self._loaded.dtype == "float32"
        logprob_tolerance, state_tolerance = (2e-3, 1e-3) if exact else (0.5, 0.1)
        for prompt, tokens, trace in written[:1] + written[1:][-1:]:
            plain = self._plain.trace(prompt, tokens)
            logprob_gap = np.abs(trace.logprobs - plain.logprobs).max()
            state_gap = np.linalg.norm(trace.states - plain.states) / np.linalg.norm(plain.states)
            if not (logprob_gap <= logprob_tolerance and state_gap <= state_tolerance):
                raise ArithmeticError(
                    f"it differs from a plain forward pass by {logprob_gap:.2g} in "
                    f"log-probability and by {state_gap:.2g} of the hidden states"
                )
        self._checked = bool(written)


def _response(replies: Sequence[Draft], details: dict[str, str]) -> Response:
    generations = []
    for draw, reply in enumerate(replies):
        keeps_gram = not draw or reply.max_tokens <= DRAW_GRAM_TOKENS
        gram = centred_gram(reply.trace.states) if keeps_gram else None
        count, logprobs = len(reply.tokens), reply.trace.logprobs
        generations.append(GeneratedText(reply.text, count, reply.truncated, logprobs, gram))
    answer, *draws = (reply.trace.states for reply in replies)
    last_states = np.concatenate([answer[:0], *(states[-1:] for states in draws)])
    return Response(generations, centred_gram(last_states), details)


class PlainDecoder:
    """transformers' own `generate`, for any causal model. It writes what `TunedDecoder` does."""

    def __init__(self, loaded: LoadedModel) -> None:
        self._loaded, self._model, self._device = loaded, loaded.model, loaded.device
        # The checkpoint's own settings may hold a repetition penalty, a top-k or banned words.
        self._model.generation_config = type(self._model.generation_config)()

    def generate(self, prompts: Sequence[list[int]], replies: Sequence[Sequence[Draft]]) -> None:
        for prompt, group in zip(prompts, replies, strict=True):
            self._write(prompt, group)
            distinct = {tuple(reply.tokens) for reply in group}
            trace_of = {tokens: self.trace(prompt, list(tokens)) for tokens in distinct}
            for reply in group:
                reply.trace = trace_of[tuple(reply.tokens)]

    def replay(self, prompts: Sequence[list[int]], replies: Sequence[list[int]]) -> list[Trace]:
        return list(map(self.trace, prompts, replies))

    @torch.inference_mode()
    def _write(self, prompt: list[int], replies: Sequence[Draft]) -> None:
        def choose(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            tokens = choose_tokens(logits.float(), replies)
            for reply, token in zip(replies, tokens.tolist(), strict=True):
                if not reply.finished:
                    reply.add(token)
            return torch.full_like(logits, -torch.inf).scatter_(1, tokens[:, None], 0.0)

        def finished(*_: Any, **__: Any) -> torch.Tensor:
            return torch.tensor([reply.finished for reply in replies], device=self._device)

        inputs = torch.tensor([prompt] * len(replies), device=self._device)
        self._model.generate(
            inputs,
            attention_mask=torch.ones_like(inputs),
            do_sample=False,
            max_new_tokens=replies[0].max_tokens,
            logits_processor=[choose],
            stopping_criteria=[finished],
            pad_token_id=0,
        )

    @torch.inference_mode()
    def trace(self, prompt: list[int], reply: list[int]) -> Trace:
        """That of a given reply, from an unbatched forward pass."""
        tokens = torch.tensor(prompt + reply, device=self._device)
        output = self._model(input_ids=tokens[None], output_hidden_states=True, use_cache=False)
        states = output.hidden_states[self._loaded.middle_layer][0, len(prompt) :]
        logprobs = token_logprobs(output.logits[0, len(prompt) - 1 : -1], tokens[len(prompt) :])
        return Trace(logprobs, states.float().cpu().numpy().copy())
