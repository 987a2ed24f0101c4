"""The entailment model against transformers' own forward pass, pair by pair."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from backends.entailment import CLASSES, DEFAULT_ENTAILMENT_MODEL, Entailment
from backends.errors import BackendError
from tests.support.tiny_models import devices, save_entailment

PAIRS = [
    ("A man is eating a pizza.", "A man is eating."),
    ("A man is eating a pizza.", "A tall man is eating a pizza that his sister has made for him."),
    ("The cat is asleep.", "The cat is wide awake."),
    ("A man is eating a pizza.", "A man is eating."),
    ("", "Yes"),
]


@torch.no_grad()
def one_by_one(name, pairs):
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32).eval()
    tokenizer = AutoTokenizer.from_pretrained(name)
    index = {label.lower(): n for n, label in model.config.id2label.items()}
    logits = [model(**tokenizer([a], [b], return_tensors="pt")).logits[0] for a, b in pairs]
    return torch.stack(logits).softmax(1)[:, [index[each] for each in CLASSES]].numpy()


@pytest.mark.parametrize("device", devices())
def test_the_default_model_equals_its_plain_forward_pass_with_columns_by_name(device):
    got = Entailment(device=device).probabilities(PAIRS)
    np.testing.assert_allclose(got, one_by_one(DEFAULT_ENTAILMENT_MODEL, PAIRS), atol=1e-4)
    assert [CLASSES[n] for n in got[:3].argmax(1)] == ["entailment", "neutral", "contradiction"]


@pytest.mark.parametrize("device", devices())
@pytest.mark.parametrize("settings", [{}, {"share_att_key": False}, {"position_buckets": -1}])
def test_skipped_work_changes_nothing_below_or_beyond_the_buckets(tmp_path, settings, device):
    name = save_entailment(tmp_path, **settings)
    pairs = [("ab" * n, "c" * (n % 7 + 1)) for n in (1, 2, 14, 15, 16, 17, 30, 31, 32, 33, 100)]
    model, expected = Entailment(name, device=device), one_by_one(name, pairs)
    np.testing.assert_allclose(model.probabilities(pairs), expected, atol=1e-4)
    alone = np.concatenate([model.probabilities([pair]) for pair in pairs])
    np.testing.assert_allclose(alone, expected, atol=1e-4)


def test_no_pairs_and_an_overlong_pair_are_fine(tmp_path):
    model = Entailment(save_entailment(tmp_path))
    assert model.probabilities([]).shape == (0, 3)
    assert model.probabilities([("x" * 2000, "y")]).sum() == pytest.approx(1)


def test_the_batch_halves_when_memory_runs_out(tmp_path, monkeypatch):
    model = Entailment(save_entailment(tmp_path))
    expected, classify = model.probabilities(PAIRS), model._classify

    def limited(encoded):
        if len(encoded["input_ids"]) > 1:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return classify(encoded)

    monkeypatch.setattr(model, "_classify", limited)
    np.testing.assert_allclose(model.probabilities(PAIRS), expected, atol=1e-4)


def test_a_classifier_of_something_else_is_refused(tmp_path):
    with pytest.raises(BackendError, match="not an entailment model"):
        Entailment(save_entailment(tmp_path, id2label={0: "negative", 1: "positive"}))
