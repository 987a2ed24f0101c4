"""The tuned path: a batch of questions in which no token is computed twice and none is padding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from backends.generation.attention import Step, blocks, shared_attention
from backends.generation.drafts import Draft, Trace, choose_tokens, token_logprobs
from backends.loading import LoadedModel

# A check on one batch cannot vouch for an unknown architecture, whose attention may differ only
# on longer prompts. Each of these is tested, with prompts longer than its sliding window.
TUNED_MODEL_TYPES = frozenset(
    {
        *("llama", "mistral", "ministral", "mixtral", "qwen2", "qwen3", "qwen3_moe"),
        *("gemma", "gemma2", "gemma3", "gemma3_text"),
    }
)
_LONG = 64
"""A prompt with more tokens of its own is a span. Short ones are quicker to gather together."""
_NO_SPAN = range(0)


@dataclass(eq=False)
class _Sequence:
    """A reply, the slots that it attends to, and what has been measured of its tokens."""

    reply: Draft
    span: range
    path: list[int]
    logits_row: int
    logprobs: list[float] = field(default_factory=list)
    states: list[NDArray[np.float32]] = field(default_factory=list)


class TunedDecoder:
    """Generates and replays batches, and keeps their common prefix from one to the next."""

    def __init__(self, loaded: LoadedModel) -> None:
        self._model, self._device = loaded.model, loaded.device
        self._width = loaded.config.hidden_size
        self._layer = loaded.model.get_decoder().layers[loaded.middle_layer]
        self._cache: dict[int, torch.Tensor] = {}
        self._prefix: list[int] = []
        self._used = 0

    @torch.inference_mode()
    def generate(self, prompts: Sequence[list[int]], replies: Sequence[Sequence[Draft]]) -> None:
        """Write each prompt's replies to their ends."""
        slots, logits, _ = self._prefill(prompts, [[] for _ in prompts], 1)
        live = rows = [_Sequence(r, *slots[n], n) for n, group in enumerate(replies) for r in group]
        while live:
            logits = logits[[row.logits_row for row in live]]
            tokens = choose_tokens(logits, [row.reply for row in live])
            logprobs = token_logprobs(logits, tokens)
            grown = []
            for row, token, logprob in zip(live, tokens.tolist(), logprobs, strict=True):
                if row.reply.add(token):
                    row.logprobs.append(logprob)
                    grown.append(row)
            # Even a reply that has reached the limit is fed back: its last token needs a state.
            if grown:
                logits = self._extend(grown)
            live = [row for row in grown if not row.reply.finished]
        for row in rows:
            states = np.array(row.states, dtype=np.float32).reshape(-1, self._width)
            row.reply.trace = Trace(np.array(row.logprobs, dtype=np.float64), states)

    @torch.inference_mode()
    def replay(self, prompts: Sequence[list[int]], replies: Sequence[list[int]]) -> list[Trace]:
        """Return the trace of each given reply to its prompt."""
        _, logits, states = self._prefill(prompts, replies, 0)
        tokens = torch.tensor([t for reply in replies for t in reply], dtype=torch.long)
        logprobs = token_logprobs(logits, tokens.to(self._device))
        ends = np.cumsum([len(reply) for reply in replies])[:-1]
        return list(map(Trace, np.split(logprobs, ends), np.split(states, ends)))

    def _prefill(
        self, prompts: Sequence[list[int]], replies: Sequence[list[int]], ahead: int
    ) -> tuple[list[tuple[range, list[int]]], torch.Tensor, NDArray[np.float32]]:
        """Feed prompts and given replies.

        Returns their spans and paths, the logits for each reply's tokens and for ``ahead`` more,
        and the states of the replies' tokens.
        """
        self._share(_common_prefix([prompt[:-1] for prompt in prompts]))
        tokens, positions, spans, paths = list[int](), list[int](), list[range](), list[list[int]]()
        whole, predicting, replied = [], list[int](), list[int]()
        for prompt, reply in zip(prompts, replies, strict=True):
            own = prompt[len(self._prefix) :] + reply
            slots = range(self._used + len(tokens), self._used + len(tokens) + len(own))
            span, path = (slots, []) if len(own) > _LONG else (_NO_SPAN, list(slots))
            whole.append((span, path))
            spans += [span] * len(own)
            paths += [path[: n + 1] for n in range(len(own))]
            positions += range(len(self._prefix), len(self._prefix) + len(own))
            tokens += own
            begins = len(tokens) - len(reply)
            predicting += range(begins - 1, len(tokens) - 1 + ahead)
            replied += range(begins, len(tokens))
        logits, states = self._forward(tokens, positions, spans, paths, predicting)
        return whole, logits, states[replied].float().cpu().numpy()

    def _share(self, prefix: list[int]) -> None:
        """Put the batch's common prefix in the first slots, reusing what is there already."""
        self._used = len(_common_prefix([prefix, self._prefix]))
        missing = prefix[self._used :]
        self._prefix = prefix
        if missing:
            positions = range(self._used, len(prefix))
            self._forward(missing, positions, [_NO_SPAN] * len(missing), [[]] * len(missing), [])

    def _extend(self, rows: Sequence[_Sequence]) -> torch.Tensor:
        """Feed each row's newest token, once for all the rows that agree so far."""
        twins: dict[tuple[int, int], list[_Sequence]] = {}
        for row in rows:
            twins.setdefault(((row.path or row.span)[-1], row.reply.tokens[-1]), []).append(row)
        groups = list(twins.values())
        paths = [[*group[0].path, self._used + n] for n, group in enumerate(groups)]
        going_on = [n for n, group in enumerate(groups) if not group[0].reply.finished]
        tokens, spans = [token for _, token in twins], [group[0].span for group in groups]
        positions = [len(self._prefix) + len(x[0].span) + len(x[0].path) for x in groups]
        logits, states = self._forward(tokens, positions, spans, paths, going_on)
        for group, path, state in zip(groups, paths, states.float().cpu().numpy(), strict=True):
            for row in group:
                row.path = path
                row.states.append(state)
        for logits_row, n in enumerate(going_on):
            for row in groups[n]:
                row.logits_row = logits_row
        return logits

    def _forward(
        self,
        tokens: list[int],
        positions: Sequence[int],
        spans: Sequence[range],
        paths: Sequence[list[int]],
        wanted: list[int],
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Store tokens in the next slots; return the wanted ones' logits, and all their states."""
        step = Step(
            self._cache,
            start=self._used,
            prefix_length=len(self._prefix),
            positions=torch.tensor(positions, device=self._device),
            blocks=blocks(spans, paths, positions, self._device),
        )
        self._used += len(tokens)
        seen: list[torch.Tensor] = []

        def keep_states(_: Any, inputs: tuple[torch.Tensor, ...]) -> None:
            seen.append(inputs[0][0])

        with shared_attention(self._model), self._layer.register_forward_pre_hook(keep_states):
            output = self._model(
                input_ids=torch.tensor([tokens], device=self._device),
                position_ids=step.positions[None],
                use_cache=False,
                # Never none: some kernels refuse an empty matrix.
                logits_to_keep=torch.tensor(wanted or [0], device=self._device),
                shared_step=step,
            )
        return output.logits[0, : len(wanted)].float(), seen[0]


def _common_prefix(sequences: Sequence[list[int]]) -> list[int]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))
    return [column[0] for column in columns]
