"""Attention over one flat cache, in which generations share every token that they have in common.

The tokens of a step, from whichever questions, go through the model as one row with no padding.
Each attends to the prefix that the whole batch shares, which lies in the first slots, and to the
tokens between that prefix and itself. A long prompt's are a span of slots, which is read where it
lies. The others are the token's path, which is gathered.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

_NAME = "labelaudit_shared"
_ROWS, _ROWS_ON_ACCELERATORS = {"cpu": 64}, 1024
"""The most tokens of a block. On a CPU, its scores and gathered keys should stay in the cache."""


@dataclass(frozen=True)
class Block:
    """Neighbouring tokens of a step that have the same span."""

    rows: slice
    span: range
    paths: torch.Tensor
    reach: range
    """From the first of their positions to the last."""


def blocks(
    spans: Sequence[range], paths: Sequence[Sequence[int]], positions: Sequence[int], device: Any
) -> list[Block]:
    """A step's tokens in blocks. A path's padding is slot 0, which always holds finite numbers."""
    found, most = [], _ROWS.get(device.type, _ROWS_ON_ACCELERATORS)
    for (span, _), same in groupby(range(len(spans)), lambda n: (spans[n], n // most)):
        first, *others = same
        rows = slice(first, first + 1 + len(others))
        padded = np.zeros((len(paths[rows]), max(map(len, paths[rows]))), dtype=np.int64)
        for row, path in zip(padded, paths[rows], strict=True):
            row[: len(path)] = path
        reach = range(min(positions[rows]), max(positions[rows]) + 1)
        found.append(Block(rows, span, torch.from_numpy(padded).to(device), reach))
    return found


@dataclass
class Step:
    """One forward pass: where its tokens are stored, and what each of them may see."""

    cache: dict[int, torch.Tensor]
    """Each layer's keys and values, as (2, heads, slot, dimension), grown as slots are used."""
    start: int
    prefix_length: int
    positions: torch.Tensor
    blocks: Sequence[Block]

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


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    _unused_mask: None,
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
    # (key head, token, query head of that group, dimension)
    queries = (query[0] * scaling).view(heads, -1, count, dimension).transpose(1, 2)
    head_starts = torch.arange(2 * heads, device=key.device)[:, None] * held.shape[2]
    outputs = []
    for block in step.blocks:
        own, end = queries[:, block.rows].contiguous(), block.reach.stop
        parts = (range(min(step.prefix_length, end)), block.span[: end - step.prefix_length])
        shared = [held[:, :, each.start : each.stop] for each in parts if each]
        slots = (head_starts + block.paths.reshape(1, -1)).flatten()
        path = held.view(-1, dimension).index_select(0, slots)
        path_keys, path_values = path.view(2, heads, *block.paths.shape, dimension)
        to_shared = [(own.flatten(1, 2) @ keys.mT).view(*own.shape[:3], -1) for keys, _ in shared]
        scores = torch.cat([*to_shared, own @ path_keys.mT], dim=-1)
        if softcap is not None:
            scores = torch.tanh(scores / softcap) * softcap
        # Without a window, every token sees the columns before the block's first position.
        seen = 0 if sliding_window else block.reach.start
        columns = torch.arange(seen, scores.shape[-1], device=key.device)
        scores[..., seen:] += _mask(step.positions[block.rows], columns, sliding_window or end)
        weights = scores.softmax(-1, dtype=torch.float32).to(query.dtype)
        widths = [each.shape[2] for each in shared]
        *of_shared, of_path = weights.split_with_sizes([*widths, block.paths.shape[1]], dim=-1)
        output = of_path @ path_values
        for part, (_, values) in zip(of_shared, shared, strict=True):
            output += (part.flatten(1, 2) @ values).view_as(own)
        outputs.append(output)
    return torch.cat(outputs, dim=1).transpose(0, 1).reshape(1, count, -1, dimension), None


def _mask(positions: torch.Tensor, columns: torch.Tensor, window: int) -> torch.Tensor:
    """A column's index is its token's position, so this also hides the paths' padding."""
    distance = positions[:, None, None] - columns
    return torch.where((distance < 0) | (distance >= window), -torch.inf, 0.0)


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
