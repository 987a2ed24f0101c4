"""Chooses the device and the dtype that a local model runs in."""

from __future__ import annotations

import logging
import os
import shutil
import subprocess
from functools import cache
from typing import TYPE_CHECKING

from backends.errors import BackendError, require

if TYPE_CHECKING:
    import torch

log = logging.getLogger("labelaudit")

DTYPES = ("float32", "bfloat16", "float16")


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


def choose_dtype(device: torch.device, dtype: str | None = None) -> torch.dtype:
    """Return the named dtype, or else the one that suits the device."""
    import torch

    if dtype not in (None, "auto"):
        if dtype not in DTYPES:
            raise BackendError(f"Unknown dtype {dtype!r}. Use one of: {', '.join(DTYPES)}.")
        named: torch.dtype = getattr(torch, dtype)
        return named
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    # A CPU without the instructions emulates bfloat16, several times more slowly than float32.
    native = device.type == "mps" or torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if native else torch.float32


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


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
