"""Tiny models with random weights, saved as folders that load like any Hugging Face model."""

import sys
from pathlib import Path
from typing import Any

WINDOW = 6
"""A sliding window shorter than every prompt, and than many answers."""

_SLIDING = {"sliding_window": WINDOW}
_MIXED = {**_SLIDING, "layer_types": ["sliding_attention", "full_attention"] * 2}
_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
FAMILIES: dict[str, dict[str, Any]] = {
    "llama": {},
    "mistral": _SLIDING,
    "ministral": _MIXED,
    "mixtral": {**_SLIDING, **_EXPERTS},
    "qwen2": {**_MIXED, "use_sliding_window": True},
    "qwen3": {**_MIXED, "use_sliding_window": True},
    "qwen3_moe": {**_SLIDING, **_EXPERTS, "use_sliding_window": True, "moe_intermediate_size": 16},
    "gemma": {},
    "gemma2": {**_MIXED, "attn_logit_softcapping": 0.5, "final_logit_softcapping": 5.0},
    "gemma3_text": _MIXED,
    "gemma3": _MIXED,
}
"""Each architecture's own settings, beside those that `save_generator` gives to all."""

_TEMPLATE = (
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


def tiny_tokenizer() -> Any:
    """A token per byte, a few with a line break inside, and a chat template."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    merges = [(".", "Ċ"), ("Ċ", "Ċ"), ("Ċ", "a")]
    pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE({piece: n for n, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|user|>", "<|assistant|>", "<|end|>", "<|pad|>"])
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token="<|end|>",
        pad_token="<|pad|>",
        chat_template=_TEMPLATE,
    )


def save_generator(folder: Path, family: str = "llama", *, seed: int = 0, **settings: Any) -> str:
    """Save a causal model. A tenth of its tokens end a reply, so replies differ in length."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    tokenizer = tiny_tokenizer()
    shape = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "max_position_embeddings": 1024,
        "initializer_range": 0.2,
        "pad_token_id": tokenizer.pad_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "bos_token_id": None,
        **FAMILIES.get(family, {}),
        **settings,
    }
    if family == "gemma3":
        vision = {"hidden_size": 12, "intermediate_size": 8, "num_hidden_layers": 1}
        shape = {"text_config": shape, "vision_config": vision, "initializer_range": 0.2}
    torch.manual_seed(seed)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **shape))
    model.generation_config.eos_token_id = [tokenizer.eos_token_id, *range(100, 125)]
    return _save(folder, model, tokenizer)


def save_entailment(folder: Path, *, seed: int = 0, **settings: Any) -> str:
    """Save a DeBERTa-v3 classifier whose classes are in no usual order."""
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification

    tokenizer = tiny_tokenizer()
    shape = {
        "vocab_size": len(tokenizer),
        "hidden_size": 16,
        "pooler_hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "initializer_range": 0.6,
        "relative_attention": True,
        "position_buckets": 64,
        "share_att_key": True,
        "pos_att_type": ["p2c", "c2p"],
        "position_biased_input": False,
        "pad_token_id": tokenizer.pad_token_id,
        "id2label": {0: "NEUTRAL", 1: "CONTRADICTION", 2: "ENTAILMENT"},
        **settings,
    }
    torch.manual_seed(seed)
    config = AutoConfig.for_model("deberta-v2", **shape)
    return _save(folder, AutoModelForSequenceClassification.from_config(config), tokenizer)


def devices() -> list[str]:
    """The CPU, and whichever accelerators this machine has."""
    import torch

    there = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.mps.is_available()}
    return [device for device, available in there.items() if available]


def _save(folder: Path, model: Any, tokenizer: Any) -> str:
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


if __name__ == "__main__":
    save_generator(Path(sys.argv[1], "generator"))
    save_entailment(Path(sys.argv[1], "entailment"))
