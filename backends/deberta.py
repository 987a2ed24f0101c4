"""Skips the parts of a DeBERTa classifier's work that cannot change its output."""

from typing import Any

import torch


def trim_deberta(model: Any) -> None:
    """Hook a DeBERTa-v2 or v3 sequence classifier; leave any other model alone."""
    config = model.config
    if config.model_type != "deberta-v2" or config.num_hidden_layers < 2:
        return
    layers = model.deberta.encoder.layer
    layers[-1].attention.output.register_forward_pre_hook(_first_token_only)
    if getattr(config, "relative_attention", False):
        for layer in layers:
            layer.attention.self.register_forward_pre_hook(_nearby_positions, with_kwargs=True)


def _first_token_only(_: Any, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    """The classifier reads the first token alone, so the last layer need not finish the rest."""
    return tuple(states[:, :1] for states in inputs)


def _nearby_positions(
    attention: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Keep only the relative positions that this batch can reach, of the model's 512."""
    table = kwargs["rel_embeddings"]
    middle = len(table) // 2
    span = min(middle, args[0].shape[1])
    attention.pos_ebd_size = span
    return args, {**kwargs, "rel_embeddings": table[middle - span : middle + span]}
