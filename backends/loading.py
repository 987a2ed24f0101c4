"""Loads Hugging Face models on a fitting device, and explains why one cannot be loaded."""

from __future__ import annotations

import ctypes
import gc
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from backends.errors import BackendError, log, require

if TYPE_CHECKING:
    import torch


_WEIGHT_SUFFIXES = {".safetensors", ".bin"}
_FINGERPRINT_BYTES = 1 << 16
DTYPES = ("float32", "bfloat16", "float16")


@dataclass(frozen=True)
class LoadedModel:
    """A model in evaluation mode, its tokenizer, and what a study records about them."""

    name: str
    revision: str
    model: Any
    tokenizer: Any
    device: torch.device
    dtype: str

    @property
    def config(self) -> Any:
        """That of the part which reads and writes text."""
        return self.model.config.get_text_config()

    @property
    def middle_layer(self) -> int:
        """How many layers lie below the states that the detectors read."""
        return int(self.config.num_hidden_layers) // 2


def model_revision(name: str, revision: str | None = None) -> str:
    """Identify a model's weights without loading them, and fail if there is no such model.

    A hub model gives its commit, and a folder a fingerprint of its files.
    """
    folder = _config_file(name, revision).parent
    return _fingerprint(folder) if Path(name).is_dir() else folder.name


def read_config(name: str, revision: str | None = None) -> dict[str, Any]:
    """Return a model's config.json, without importing transformers."""
    with _explained(name):
        return dict(json.loads(_config_file(name, revision).read_bytes()))


def load_model(
    name: str,
    auto_class: str,
    *,
    revision: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
) -> LoadedModel:
    """Load a hub model or a folder with a transformers class such as ``AutoModelForSeq2SeqLM``."""
    require("torch", extra="local")
    transformers = require("transformers", extra="local")
    # On a CPU, torch keeps a compiled kernel for each of the last 1,024 tensor shapes. Nearly
    # every batch has a new shape, so a long run would grow by hundreds of megabytes.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "32")
    found = model_revision(name, revision)
    chosen_device = choose_device(device)
    chosen_dtype = choose_dtype(chosen_device, dtype)
    transformers.utils.logging.disable_progress_bar()
    source = {"revision": None if Path(name).is_dir() else revision, "trust_remote_code": False}
    with _explained(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
        model, report = getattr(transformers, auto_class).from_pretrained(
            name, dtype=chosen_dtype, output_loading_info=True, **source
        )
    # transformers fills these with random numbers and goes on. No bare encoder uses its pooler.
    if lacking := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise BackendError(
            f"The model {name} has no weights for {lacking[0]}, so its output would be random. "
            "Use a model that was trained for this task."
        )
    try:
        model = model.to(chosen_device)
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise BackendError(
            f"The model {name} does not fit in the memory of {chosen_device}. "
            "Use a smaller model, or the device cpu."
        ) from error
    model.eval().requires_grad_(False)
    log.info("Loaded %s on %s in %s.", name, chosen_device, chosen_dtype)
    return LoadedModel(name, found, model, tokenizer, chosen_device, chosen_dtype)


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether an error means that memory ran out; each device says so in its own way."""
    signs = ("out of memory", "allocate memory", "invalid buffer size")
    return isinstance(error, MemoryError) or any(each in str(error).lower() for each in signs)


def release_memory() -> None:
    """Give back the memory of models and tensors that nothing refers to any longer."""
    gc.collect()
    if loaded_torch := sys.modules.get("torch"):
        if loaded_torch.cuda.is_initialized():
            loaded_torch.cuda.empty_cache()
        if loaded_torch.backends.mps.is_available():
            loaded_torch.mps.empty_cache()


def trim_heap() -> None:
    """Have glibc give back freed memory. Tensors of ever new sizes leave holes that it keeps."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _config_file(name: str, revision: str | None) -> Path:
    if Path(name).is_dir():
        if not (Path(name) / "config.json").is_file():
            raise BackendError(
                f"The folder {name} holds no model: it has no config.json. "
                "Give a folder written by save_pretrained, or a Hugging Face model id."
            )
        return Path(name) / "config.json"
    if name.startswith((".", "~")) or Path(name).is_absolute():
        raise BackendError(f"There is no model folder at {name}. Check the path.")
    hub = require("huggingface_hub", extra="local")
    with _explained(name):
        return Path(hub.hf_hub_download(name, "config.json", revision=revision))


def _fingerprint(folder: Path) -> str:
    digest = hashlib.sha256((folder / "config.json").read_bytes())
    # Hashing gigabytes at every start is too slow; training changes every part of a file.
    for path in sorted(path for path in folder.iterdir() if path.suffix in _WEIGHT_SUFFIXES):
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size, max(_FINGERPRINT_BYTES, size // 64)):
                file.seek(offset)
                digest.update(file.read(_FINGERPRINT_BYTES))
    return f"folder-{digest.hexdigest()[:16]}"


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (BackendError, MemoryError):
        raise
    except Exception as error:  # The hub, tokenizers and safetensors share no class of errors.
        raise BackendError(explain_hub_error(name, "model", error)) from error


def explain_hub_error(name: str, what: str, error: BaseException) -> str:
    """Word the cause of a failed download of a ``model`` or ``dataset``, and its fix."""
    errors, causes = require("huggingface_hub.errors", extra="local"), [error]
    while causes[-1].__cause__ is not None:
        causes.append(causes[-1].__cause__)

    def caused_by(*classes: type[BaseException]) -> bool:
        return any(isinstance(cause, classes) for cause in causes)

    if caused_by(errors.GatedRepoError):
        return (
            f"The {what} {name} is gated. Accept its terms on its Hugging Face page, "
            "then log in with `hf auth login` or set HF_TOKEN."
        )
    if caused_by(errors.RevisionNotFoundError):
        return f"The {what} {name} has no such revision. Give a branch, tag or commit that it has."
    if caused_by(errors.HfHubHTTPError, errors.HFValidationError):
        return (
            f"Unknown {what} {name!r}: it is not on disk, and the Hugging Face hub does not serve "
            "it. Check the spelling (owner/name); if it is private or gated, log in with "
            "`hf auth login` or set HF_TOKEN."
        )
    if caused_by(errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled):
        return (
            f"The {what} {name} is not in the local cache, and the Hugging Face hub cannot be "
            "reached. Check the name and the connection, or give a path on disk."
        )
    reason = str(error).strip().partition("\n")[0]
    return f"The {what} {name} cannot be loaded: {reason} Check that it suits this task."


def choose_device(device: str | None = None) -> torch.device:
    """Return the named device, or else CUDA, MPS or the CPU, whichever works first."""
    require("torch", extra="local")
    import torch

    if device in (None, "auto"):
        return torch.device(_best_device())
    if _fault(str(device)):
        raise BackendError(
            f"The device {device!r} is not available here. "
            "Use cpu, cuda, cuda:N or mps, or leave the choice to labelaudit."
        )
    return torch.device(str(device))


def choose_dtype(device: torch.device, dtype: str | None = None) -> str:
    """Return the named dtype, or else the one that suits the device."""
    import torch

    if dtype in DTYPES:
        return dtype
    if dtype not in (None, "auto"):
        raise BackendError(f"Unknown dtype {dtype!r}. Use one of: {', '.join(DTYPES)}.")
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    # A CPU without the instructions emulates bfloat16, several times more slowly than float32.
    native = device.type == "mps" or torch.cpu.get_capabilities().get("avx512_bf16")
    return "bfloat16" if native else "float32"


@cache
def _best_device() -> str:
    """Cached, so that a run with several models warns once."""
    import torch

    if torch.cuda.is_available():
        found, fault = "cuda", _fault("cuda")
    elif torch.backends.mps.is_available():
        found, fault = "mps", _fault("mps")
    elif _has_nvidia_gpu():
        cause = "finds no driver that suits it" if torch.version.cuda else "was built without CUDA"
        found, fault = "cuda", f"torch {torch.__version__} {cause}"
    else:
        return "cpu"
    if fault:
        log.warning(
            f"This machine has a GPU that cannot be used ({fault}), so models run on the CPU. "
            "Install a build of torch for it from pytorch.org, or choose --device cpu."
        )
    return "cpu" if fault else found


def _fault(device: str) -> str | None:
    """Why a device cannot compute. torch also lists a GPU that its build has no kernels for."""
    import torch

    try:
        torch.ones(1, device=device).add(1).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def _has_nvidia_gpu() -> bool:
    """Whether the driver lists one, and the user has not hidden it."""
    program = shutil.which("nvidia-smi")
    if program is None or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return subprocess.run([program, "-L"], capture_output=True).stdout.startswith(b"GPU ")
