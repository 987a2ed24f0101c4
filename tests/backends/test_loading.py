"""Identifying weights, and explaining a model that will not load."""

import pytest

from backends.errors import BackendError
from backends.loading import load_model, model_revision
from tests.support.hub import local_hub
from tests.support.tiny_models import save_generator


def test_a_folders_revision_follows_its_weights_and_not_its_place(tmp_path):
    first, copy, other = (
        model_revision(save_generator(tmp_path / name, seed=seed))
        for name, seed in [("a", 0), ("b", 0), ("c", 1)]
    )
    assert first == copy != other


def test_a_hub_models_revision_is_its_commit(monkeypatch, tmp_path):
    with local_hub(monkeypatch, tmp_path, {"/a/b/resolve/main/config.json": b"{}"}):
        assert model_revision("a/b") == "c0ffee00" * 5


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("GatedRepo", "gated. Accept its terms.*hf auth login"),
        ("RepoNotFound", "Unknown model 'a/b'.*spelling"),
        ("RevisionNotFound", "no such revision"),
    ],
)
def test_the_hubs_refusal_is_explained(monkeypatch, tmp_path, code, message):
    files = {"/a/b/resolve/main/config.json": code}
    with local_hub(monkeypatch, tmp_path, files), pytest.raises(BackendError, match=message):
        load_model("a/b", "AutoModelForCausalLM")


def test_damaged_weights_are_explained(tmp_path):
    name = save_generator(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(BackendError, match="cannot be loaded"):
        load_model(name, "AutoModelForCausalLM")


def test_a_checkpoint_without_the_tasks_weights_is_refused(tmp_path):
    with pytest.raises(BackendError, match="has no weights for"):
        load_model(save_generator(tmp_path), "AutoModelForSequenceClassification")
