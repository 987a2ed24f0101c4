"""The entailment model against transformers' own forward pass, pair by pair."""

import string

import numpy as np
import pytest
import torch
from transformers import AlbertConfig, AutoModelForSequenceClassification, AutoTokenizer

from backends.entailment import CLASSES, DEFAULT_ENTAILMENT_MODEL, Entailment
from backends.errors import BackendError
from tests.support.tiny_models import devices, save_entailment, tiny_tokenizer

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


@pytest.mark.parametrize("saved", [torch.float32, torch.float16])
def test_rounding_leaves_near_ties_and_probabilities_to_float32(tmp_path, saved):
    name = save_entailment(tmp_path)
    pairs = [(a * 3 + b, b + a) for a in "abcdefgh" for b in string.ascii_lowercase]
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=saved)
    # Shrunk and centred, the logits put many pairs within rounding of a tie.
    model.classifier.weight.data /= 4
    model.save_pretrained(name)
    order = [CLASSES.index(model.config.id2label[n].lower()) for n in range(3)]
    logits = np.log(Entailment(name, device="cpu").probabilities(pairs))
    model.classifier.bias.data -= torch.tensor(np.median(logits, axis=0)[order], dtype=saved)
    model.save_pretrained(name)
    exact = Entailment(name, device="cpu").probabilities(pairs)
    quick = Entailment(name, device="cpu", dtype="bfloat16")
    if not quick._rounding:
        pytest.skip("this CPU has no bfloat16 kernels")
    rounded = quick.probabilities(pairs, rounded=True)
    assert list(rounded.argmax(1) == 0) != list(exact.argmax(1) == 0) == quick.entails(pairs)
    np.testing.assert_allclose(quick.probabilities(pairs), exact, atol=1e-4)
    assert quick.entails([]) == []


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


@torch.no_grad()
def test_an_albert_with_fact_checking_classes_gets_its_segments(tmp_path):
    tokenizer, names = tiny_tokenizer(), {0: "SUPPORTS", 1: "REFUTES", 2: "NOT ENOUGH INFO"}
    sizes = dict.fromkeys(["embedding_size", "hidden_size", "intermediate_size"], 16)
    sizes["num_hidden_layers"] = 1
    config = AlbertConfig(
        vocab_size=len(tokenizer),
        num_attention_heads=2,
        initializer_range=0.5,
        id2label=names,
        **sizes,
    )
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_config(config).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    ids, segments = tokenizer(["ab"], ["cde"], return_tensors="pt").input_ids, [[0, 0, 1, 1, 1]]
    expected = model(ids, token_type_ids=torch.tensor(segments)).logits.softmax(1)[:, [0, 2, 1]]
    got = Entailment(str(tmp_path), device="cpu").probabilities([("ab", "cde")])
    np.testing.assert_allclose(got, expected, atol=1e-5)
    assert not np.allclose(got, model(ids).logits.softmax(1)[:, [0, 2, 1]], atol=1e-3)


def test_windows_overlap_and_hold_the_whole_text(tmp_path):
    model = Entailment(save_entailment(tmp_path))
    for length in range(1, 53):
        windows = model.windows(text := string.ascii_letters[:length], 16)
        assert max(map(len, windows)) <= 16
        assert all(any(text[at : at + 3] in each for each in windows) for at in range(length))
    assert model.windows(" ", 16) == []
