"""A real llama.cpp server on loopback, serving SmolLM2-135M-Instruct."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "smollm2"
"""The name under which the server offers its model."""
_START_SECONDS = 120


@contextmanager
def llama_server(*, slots: int = 2, api_key: str | None = None) -> Iterator[str]:
    """Yield the server's base URL, or skip the test without the program. `slots` caps `n`."""
    program = shutil.which(os.environ.get("LABELAUDIT_LLAMA_SERVER") or "llama-server")
    if program is None:
        pytest.skip(
            "needs llama.cpp's llama-server on PATH or in LABELAUDIT_LLAMA_SERVER "
            "(conda-forge's package llama.cpp has it)"
        )
    model = _gguf_file()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        *(program, "--model", model, "--alias", MODEL, "--host", "127.0.0.1", "--port", port),
        *("--parallel", slots, "--ctx-size", 1024 * slots, "--offline", "--no-webui"),
        # Its threads spin while they wait for each other, which a busy machine makes very slow.
        *("--threads", 1, "--no-warmup"),
        *(("--api-key", api_key) if api_key else ()),
    ]
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        try:
            if not _comes_up(server, f"http://127.0.0.1:{port}/health"):
                log.seek(0)
                pytest.fail(f"llama-server did not start:\n{log.read().decode()[-2000:]}")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            server.wait()


def _comes_up(server, health_url):
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(health_url, trust_env=False).is_success:
                return True
        time.sleep(0.1)
    return False


def _gguf_file():
    path = user_cache_path("labelaudit", ensure_exists=True) / "smollm2-135m-instruct-f16.gguf"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _write_gguf(path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
    return path


def _write_gguf(path):
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    config, tokenizer, chat = (
        json.loads(Path(hf_hub_download(SOURCE, name)).read_text(encoding="utf-8"))
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(SOURCE, "model.safetensors")).items():
        weights = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, where transformers pairs a head's two halves.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        stored = weights.astype("float16") if weights.ndim == 2 else weights
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
