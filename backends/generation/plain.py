"""The plain path: transformers' own `generate` and forward pass, one question at a time."""

from collections.abc import Sequence
from typing import Any

import torch

from backends.generation.drafts import Draft, Trace, choose_tokens, token_logprobs
from backends.loading import LoadedModel


def middle_layer(model: Any) -> int:
    """Return how many layers lie below the states that the detectors read."""
    return int(model.config.get_text_config().num_hidden_layers) // 2


class PlainDecoder:
    """Decodes with any causal model, and writes the same texts as `TunedDecoder`."""

    def __init__(self, loaded: LoadedModel) -> None:
        self._model = loaded.model
        self._device = loaded.device
        # The checkpoint's own settings may hold a repetition penalty, a top-k or banned words.
        self._model.generation_config = type(self._model.generation_config)()

    def generate(
        self, prompts: Sequence[list[int]], replies: Sequence[Sequence[Draft]]
    ) -> list[list[Trace]]:
        """Write each prompt's replies to their ends, and return their traces."""
        traces = []
        for prompt, group in zip(prompts, replies, strict=True):
            self._write(prompt, group)
            distinct = {tuple(reply.tokens) for reply in group}
            trace_of = {tokens: self._trace(prompt, list(tokens)) for tokens in distinct}
            traces.append([trace_of[tuple(reply.tokens)] for reply in group])
        return traces

    def replay(self, prompts: Sequence[list[int]], replies: Sequence[list[int]]) -> list[Trace]:
        """Return the trace of each given reply to its prompt, from an unbatched forward pass."""
        return [self._trace(*pair) for pair in zip(prompts, replies, strict=True)]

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
    def _trace(self, prompt: list[int], reply: list[int]) -> Trace:
        tokens = torch.tensor(prompt + reply, device=self._device)
        output = self._model(input_ids=tokens[None], output_hidden_states=True, use_cache=False)
        states = output.hidden_states[middle_layer(self._model)][0, len(prompt) :]
        logprobs = token_logprobs(output.logits[0, len(prompt) - 1 : -1], tokens[len(prompt) :])
        return Trace(logprobs, states.float().cpu().numpy().copy())
