"""Choosing a device and a dtype, and saying so."""

import logging
import subprocess

import pytest
import torch

from backends import loading
from backends.errors import BackendError
from backends.loading import choose_device, choose_dtype, load_model
from tests.support.tiny_models import save_generator


@pytest.fixture
def machine(monkeypatch):
    """Pretends that torch lists these devices, and that the driver lists a GPU or none."""

    def pretend(*, cuda=False, mps=False, fault=None, listed=b""):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(loading, "_fault", lambda _: fault)
        monkeypatch.setattr(loading.shutil, "which", lambda name: name)
        ran = subprocess.CompletedProcess([], 0, listed)
        monkeypatch.setattr(loading.subprocess, "run", lambda *_, **__: ran)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    loading._best_device.cache_clear()
    yield pretend
    loading._best_device.cache_clear()


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_there_is_chosen(machine, caplog, cuda, mps, expected):
    machine(cuda=cuda, mps=mps)
    assert choose_device().type == expected
    assert not caplog.records


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"cuda": True, "fault": "no kernel image"}, "no kernel image"),
        ({"listed": b"GPU 0: Tesla T4"}, f"torch {torch.__version__}"),
    ],
)
def test_an_unusable_gpu_gets_one_warning_with_its_cause(machine, caplog, state, cause):
    machine(**state)
    assert choose_device().type == choose_device().type == "cpu"
    [warning] = caplog.messages
    assert cause in warning


def test_a_gpu_that_the_user_hid_gets_no_warning(machine, monkeypatch, caplog):
    machine(listed=b"GPU 0: Tesla T4")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_device().type == "cpu"
    assert not caplog.records


@pytest.mark.parametrize("device", ["cuda:99", "toaster"])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(BackendError, match=device):
        choose_device(device)


@pytest.mark.parametrize(
    ("saved", "native", "expected"),
    [("bfloat16", False, "float32"), ("float32", True, "bfloat16")],
)
def test_the_cpu_decides_the_dtype_and_the_run_says_it(
    tmp_path, monkeypatch, caplog, saved, native, expected
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    with caplog.at_level(logging.INFO, "labelaudit"):
        loaded = load_model(save_generator(tmp_path, dtype=saved), "AutoModel", device="cpu")
    assert next(loaded.model.parameters()).dtype == getattr(torch, expected)
    assert f"on cpu in {expected}" in caplog.text


def test_an_unknown_dtype_lists_the_known_ones():
    with pytest.raises(BackendError, match="bfloat16"):
        choose_dtype(torch.device("cpu"), "int8")
