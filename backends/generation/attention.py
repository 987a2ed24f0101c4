"""Attention over one flat cache, in which generations share every token that they have in common.

The tokens of a step, from whichever questions, go through the model as one row with no padding.
Each attends to the prefix that the whole batch shares, which lies in the first slots, and to its
own path: the slots of the tokens between that prefix and itself.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

_NAME = "labelaudit_shared"
_GATHERED_ELEMENTS = {"cpu": 1 << 19}
_GATHERED_ELEMENTS_ON_ACCELERATORS = 1 << 27


@dataclass
class Step:
    """One forward pass: where its tokens are stored, and what each of them may see."""

    cache: dict[int, torch.Tensor]
    """Each layer's keys and values, as (2, heads, slot, dimension), grown as slots are used."""
    start: int
    prefix_length: int
    positions: torch.Tensor
    paths: torch.Tensor
    _hidden: dict[int | None, torch.Tensor] = field(default_factory=dict)

    def write(self, layer: int, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        """Store keys and values from slot ``start`` on, and return the layer's whole cache."""
        heads, count, dimension = key.shape
        start, end, held = self.start, self.start + count, self.cache.get(layer)
        if held is None or held.shape[2] < end:
            grown = key.new_empty(2, heads, end + end // 2, dimension)
            if held is not None:
                grown[:, :, :start] = held[:, :, :start]
            held = self.cache[layer] = grown
        held[0, :, start:end] = key
        held[1, :, start:end] = value
        return held

    def hidden(self, window: int | None) -> torch.Tensor:
        """Mark, for each token, the columns of prefix and path that it must not attend to."""
        if window not in self._hidden:
            # A column's index is its token's position, so this also hides the paths' padding.
            width = self.prefix_length + self.paths.shape[1]
            distance = self.positions[:, None] - torch.arange(width, device=self.positions.device)
            self._hidden[window] = (distance < 0) | (distance >= (window or width))
        return self._hidden[window]


def pad_paths(paths: Sequence[Sequence[int]], device: torch.device) -> torch.Tensor:
    """Stack paths of any lengths. The padding is slot 0, which always holds finite numbers."""
    padded = np.zeros((len(paths), max(map(len, paths))), dtype=np.int64)
    for row, path in zip(padded, paths, strict=True):
        row[: len(path)] = path
    return torch.from_numpy(padded).to(device)


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    _mask: None,
    *,
    shared_step: Step,
    scaling: float,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    step = shared_step
    held = step.write(module.layer_idx, key[0], value[0])
    heads, count, dimension = key.shape[1:]
    prefix, width = step.prefix_length, step.paths.shape[1]
    # (key head, token, query head of that group, dimension)
    queries = (query[0] * scaling).view(heads, -1, count, dimension).transpose(1, 2)
    hidden = step.hidden(sliding_window)
    budget = _GATHERED_ELEMENTS.get(key.device.type, _GATHERED_ELEMENTS_ON_ACCELERATORS)
    chunk = max(1, budget // (heads * dimension * max(width, 16)))
    head_starts = torch.arange(2 * heads, device=key.device)[:, None] * held.shape[2]
    outputs = []
    for first in range(0, count, chunk):
        rows = slice(first, first + chunk)
        own = queries[:, rows].contiguous()
        slots = (head_starts + step.paths[rows].reshape(1, -1)).flatten()
        path = held.view(-1, dimension).index_select(0, slots)
        path_keys, path_values = path.view(2, *own.shape[:2], width, dimension)
        to_prefix = (own.flatten(1, 2) @ held[0, :, :prefix].mT).view(*own.shape[:3], prefix)
        scores = torch.cat([to_prefix, own @ path_keys.mT], dim=-1)
        if softcap is not None:
            scores = torch.tanh(scores / softcap) * softcap
        scores.masked_fill_(hidden[rows, None], -torch.inf)
        weights = scores.softmax(-1, dtype=torch.float32).to(query.dtype)
        from_prefix = weights[..., :prefix].flatten(1, 2) @ held[1, :, :prefix]
        outputs.append(from_prefix.view_as(own) + weights[..., prefix:] @ path_values)
    return torch.cat(outputs, dim=1).transpose(0, 1).reshape(1, count, -1, dimension), None


AttentionInterface.register(_NAME, _attend)


@contextmanager
def shared_attention(model: Any) -> Iterator[None]:
    """Make a model use this attention; its forward pass then needs ``shared_step=Step(..)``."""
    config = model.config.get_text_config()
    usual = config._attn_implementation
    config._attn_implementation = _NAME
    try:
        yield
    finally:
        config._attn_implementation = usual
