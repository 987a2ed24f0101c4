"""Speeds up a loaded model: linear layers packed or rounded, and DeBERTa's idle work skipped."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

# Other architectures may read `layer.weight` directly, which a packed layer no longer has.
_MODEL_TYPES = {
    *("llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3_text"),
    *("deberta-v2", "bert", "roberta", "bart"),
}
_TYPICAL_ROWS = 128


class _PackedLinear(nn.Module):
    """``nn.Linear`` with the same arithmetic, minus the repacking of the weights at each call."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        weight = layer.weight.to(dtype)
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        self._bias = None if layer.bias is None else layer.bias.to(dtype)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs.contiguous(), self._weight, self._bias, "none", [], ""
        )
        return outputs


class RoundingLinear(nn.Module):
    """A float32 layer that multiplies in bfloat16 while `rounds` is set."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.rounds = False
        self._rounded = _PackedLinear(layer, torch.bfloat16)
        # Weights saved in float32 stay in their mapped file. Those saved in float16 would take
        # memory twice over, so they go back to it.
        halved = layer.weight.half()
        self._weight = halved if torch.equal(halved.float(), layer.weight) else layer.weight
        self._bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not self.rounds:
            return nn.functional.linear(inputs, self._weight.float(), self._bias)
        outputs: torch.Tensor = self._rounded(inputs.bfloat16())
        return outputs.float()


def pack_linear_layers(model: nn.Module) -> None:
    """Replace a model's linear layers in place, where the model, device and torch build allow."""
    dtype = next(model.parameters()).dtype
    _replace(model, dtype, lambda layer: _PackedLinear(layer, dtype))


def round_linear_layers(model: nn.Module) -> list[RoundingLinear]:
    """Replace a float32 model's linear layers by ones that can round, and return those."""
    _replace(model, torch.bfloat16, RoundingLinear)
    return [layer for layer in model.modules() if isinstance(layer, RoundingLinear)]


def _replace(model: nn.Module, dtype: torch.dtype, make: Callable[[nn.Linear], nn.Module]) -> None:
    on_cpu = next(model.parameters()).device.type == "cpu"
    model_type = getattr(model.config, "model_type", None)
    if not on_cpu or model_type not in _MODEL_TYPES or not _packing_works(dtype):
        return
    # Names, not layers: each plain weight is then freed as soon as its packed copy exists.
    for name in [name for name, layer in model.named_modules() if type(layer) is nn.Linear]:
        layer = model.get_submodule(name)
        assert isinstance(layer, nn.Linear)
        model.set_submodule(name, make(layer))


def _packing_works(dtype: torch.dtype) -> bool:
    """Try the operators, which torch keeps for its compiler and may change or leave out."""
    layer = nn.Linear(24, 40, dtype=dtype).requires_grad_(False)
    inputs = torch.linspace(-1, 1, 2 * 3 * 24, dtype=dtype).reshape(2, 3, 24)
    tolerance = max(1e-5, 4 * torch.finfo(dtype).eps)
    try:
        return torch.allclose(_PackedLinear(layer, dtype)(inputs), layer(inputs), atol=tolerance)
    except (AttributeError, RuntimeError, TypeError):
        return False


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
