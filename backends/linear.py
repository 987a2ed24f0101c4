"""Speeds up float32 linear layers on the CPU by packing their weights for oneDNN once."""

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

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, _TYPICAL_ROWS)
        self._bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs.contiguous(), self._weight, self._bias, "none", [], ""
        )
        return outputs


def pack_linear_layers(model: nn.Module) -> None:
    """Replace a model's linear layers in place, where the model, device and torch build allow."""
    weight = next(model.parameters())
    suitable = weight.device.type == "cpu" and weight.dtype == torch.float32
    model_type = getattr(model.config, "model_type", None)
    if not suitable or model_type not in _MODEL_TYPES or not _packing_works():
        return
    # Names, not layers: each plain weight is then freed as soon as its packed copy exists.
    for name in [name for name, layer in model.named_modules() if type(layer) is nn.Linear]:
        layer = model.get_submodule(name)
        assert isinstance(layer, nn.Linear)
        model.set_submodule(name, _PackedLinear(layer))


def _packing_works() -> bool:
    """Try the operators, which torch keeps for its compiler and may change or leave out."""
    layer = nn.Linear(24, 40).requires_grad_(False)
    inputs = torch.linspace(-1, 1, 2 * 3 * 24).reshape(2, 3, 24)
    try:
        return torch.allclose(_PackedLinear(layer)(inputs), layer(inputs), atol=1e-5)
    except (AttributeError, RuntimeError, TypeError):
        return False
