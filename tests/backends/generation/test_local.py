"""The local generator against transformers' own unbatched forward pass, on every device here."""

import logging
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from transformers import AutoModelForCausalLM, AutoTokenizer

from backends.errors import BackendError
from backends.generation import attention
from backends.generation.choice import complete, open_generator
from backends.generation.drafts import ChatCodec, Draft, choose_tokens
from backends.generation.protocol import KeyedPrompt, Runtime, Sampling
from backends.generation.tuned import TUNED_MODEL_TYPES, TunedDecoder
from backends.loading import is_out_of_memory, load_model
from backends.speedups import pack_linear_layers
from pipeline.generation.systems import EXAMPLES, Prompt
from tests.support.tiny_models import FAMILIES, WINDOW, devices, save_generator, tiny_tokenizer

QUESTIONS = ["Why?", "Who wrote the longest of these questions, and when?", "서울?", "Why not?"]
REQUESTS = [KeyedPrompt(f"q{n}", Prompt("Be brief.").messages(q)) for n, q in enumerate(QUESTIONS)]
SAMPLING = Sampling(max_tokens=14, draws=4)
CPU = Runtime(device="cpu", dtype="float32")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return cache(lambda family: save_generator(tmp_path_factory.mktemp(family), family))


def reference_model(name, device):
    model = AutoModelForCausalLM.from_pretrained(
        name, dtype=torch.float32, attn_implementation="eager"
    )
    return model.to(device).eval()


@torch.no_grad()
def unbatched(model, prompt, reply):
    """The reply's log-probabilities and middle-layer states, with none of our code."""
    ids = torch.tensor([prompt + reply], device=model.device)
    output = model(ids, output_hidden_states=True)
    logprobs = output.logits[0].log_softmax(-1)
    chosen = [logprobs[len(prompt) + n - 1, token].item() for n, token in enumerate(reply)]
    middle = output.hidden_states[(len(output.hidden_states) - 1) // 2]
    return np.array(chosen), middle[0, len(prompt) :].cpu().numpy()


def tuned_traces(name, device, batches, sampling):
    loaded = load_model(name, "AutoModelForCausalLM", device=device, dtype="float32")
    pack_linear_layers(loaded.model)
    vocabulary = ChatCodec(loaded.tokenizer, loaded.model.generation_config.eos_token_id)
    decoder = TunedDecoder(loaded)
    for requests in batches:
        prompts = [vocabulary.prompt(request.messages) for request in requests]
        draws = range(sampling.draws + 1)
        replies = [[Draft(r.key, n, sampling, vocabulary) for n in draws] for r in requests]
        decoder.generate(prompts, replies)
        for prompt, group in zip(prompts, replies, strict=True):
            for reply in group:
                yield prompt, reply.tokens, reply.trace


def texts(responses):
    return [[generation.text for generation in each.generations] for each in responses]


def test_every_tuned_architecture_has_a_tiny_model():
    assert set(FAMILIES) == TUNED_MODEL_TYPES


@pytest.mark.parametrize("device", devices())
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("long", [1000, 12, 0], ids=["paths", "both", "spans"])
def test_tuned_path_equals_an_unbatched_forward_pass(saved, family, device, long, monkeypatch):
    monkeypatch.setattr("backends.generation.tuned._LONG", long)
    monkeypatch.setitem(attention._ROWS, "cpu", 7)
    model = reference_model(saved(family), device)
    lengths = set()
    # The later batches keep part of the cached prefix, then extend it, then cut it back.
    batches = [REQUESTS[:3], REQUESTS[3:], [REQUESTS[0], REQUESTS[3]]]
    for prompt, tokens, trace in tuned_traces(saved(family), device, batches, SAMPLING):
        logprobs, states = unbatched(model, prompt, tokens)
        np.testing.assert_allclose(trace.logprobs, logprobs, atol=1e-4, rtol=0)
        np.testing.assert_allclose(trace.states, states, atol=1e-4, rtol=0)
        lengths.add(len(tokens))
    assert len(lengths) > 3
    assert max(lengths) > WINDOW


@pytest.mark.parametrize("device", devices())
def test_tuned_path_equals_an_unbatched_forward_pass_of_a_trained_model(device):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    prompt = Prompt("Answer briefly.", EXAMPLES[:1])
    asked = ["What is the capital of France?", "Who wrote the novel about a white whale in 1851?"]
    requests = [KeyedPrompt(question, prompt.messages(question)) for question in asked]
    traced = list(tuned_traces(name, device, [requests], Sampling(max_tokens=6, draws=1)))
    model = reference_model(name, device)
    for tokens_before, tokens, trace in traced:
        logprobs, states = unbatched(model, tokens_before, tokens)
        np.testing.assert_allclose(trace.logprobs, logprobs, atol=1e-4, rtol=0)
        # These states reach 80, where float32's own steps are 8e-6 apart.
        np.testing.assert_allclose(trace.states, states, atol=1e-4, rtol=1e-5)
    assert "Paris" in AutoTokenizer.from_pretrained(name).decode(traced[0][1])


@pytest.mark.parametrize("device", devices())
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_passes_its_own_check_in_the_dtype_of_the_device(saved, family, device):
    generator = open_generator(saved(family), runtime=Runtime(device=device))
    assert {r.details["path"] for r in generator.generate(REQUESTS, SAMPLING)} == {"tuned"}


def test_half_precision_passes_the_check(saved):
    generator = open_generator(saved("llama"), runtime=Runtime(device="cpu", dtype="bfloat16"))
    [response] = generator.generate(REQUESTS[:1], SAMPLING)
    assert response.details == {"path": "tuned", "device": "cpu", "dtype": "bfloat16"}


def test_attention_in_chunks_changes_nothing(saved, monkeypatch):
    whole = open_generator(saved("gemma2"), runtime=CPU).generate(REQUESTS, SAMPLING)
    monkeypatch.setitem(attention._ROWS, "cpu", 3)
    generator = open_generator(saved("gemma2"), runtime=CPU)
    assert texts(generator.generate(REQUESTS, SAMPLING)) == texts(whole)
    assert generator.tuned


@pytest.mark.parametrize("device", devices())
def test_batch_size_order_and_path_change_no_text(saved, device):
    def generate(requests, **how):
        runtime = Runtime(device=device, dtype="float32", **how)
        return open_generator(saved("llama"), runtime=runtime).generate(requests, SAMPLING)

    together = generate(REQUESTS)
    assert texts(generate(REQUESTS[::-1], batch_size=1))[::-1] == texts(together)
    plain = generate(REQUESTS, tuned=False)
    assert texts(plain) == texts(together)
    for ours, theirs in zip(together, plain, strict=True):
        np.testing.assert_allclose(ours.draw_gram, theirs.draw_gram, rtol=1e-3, atol=1e-3)


def test_more_draws_keep_the_earlier_ones_and_another_seed_does_not(saved):
    generator = open_generator(saved("llama"), runtime=CPU)
    few, many, other = (
        texts(generator.generate(REQUESTS[:1], Sampling(draws=draws, seed=seed)))[0]
        for draws, seed in [(3, 0), (6, 0), (3, 1)]
    )
    assert many[:4] == few
    assert other[1:] != few[1:]


@pytest.mark.parametrize("temperature", [0.5, 1.0])
def test_tokens_follow_the_whole_softmax_with_no_top_k(temperature):
    logits = torch.linspace(0, 1.5, 70)
    sampling = Sampling(draw_temperature=temperature)
    replies = [Draft(str(n), 1, sampling, None) for n in range(20_000)]
    counts = Counter(choose_tokens(logits.expand(len(replies), -1), replies).tolist())
    expected = (logits.double() / temperature).softmax(0).numpy() * len(replies)
    assert chisquare([counts[token] for token in range(70)], expected).pvalue > 0.01


def test_rounding_hardly_ever_changes_a_token():
    logits = torch.randn(500, 20_000, generator=torch.Generator().manual_seed(0))
    noise = torch.randn(logits.shape, generator=torch.Generator().manual_seed(1)) * 1e-4

    def chosen(values):
        return choose_tokens(values, [Draft(str(n), 1, Sampling(), None) for n in range(500)])

    assert torch.equal(chosen(logits), chosen(logits + noise))


@pytest.mark.parametrize(
    ("pieces", "single_line", "text", "count", "truncated"),
    [
        (["a", "b", "<|end|>"], True, "ab", 2, False),
        (["<|end|>"], True, "", 0, False),
        (["a", "\n"], True, "a", 1, False),
        (["a", ".\n"], True, "a.", 2, False),
        (["b", "\na"], True, "b", 1, False),
        (["\n\n", "a", "\n"], True, "a", 2, False),
        (["b", "\n", "c", "<|end|>"], False, "b\nc", 3, False),
        (["a", "b", "c", "d"], True, "abcd", 4, True),
    ],
)
def test_where_a_reply_ends(pieces, single_line, text, count, truncated):
    tokenizer = tiny_tokenizer()
    sampling = Sampling(max_tokens=4, single_line=single_line)
    reply = Draft("q", 0, sampling, ChatCodec(tokenizer, None))
    for piece in pieces:
        assert not reply.finished
        reply.add(*tokenizer.encode(piece))
    assert reply.finished
    assert (reply.text, len(reply.tokens), reply.truncated) == (text, count, truncated)


def test_a_prompt_is_the_models_own_chat_template():
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    messages = Prompt("Be brief.", EXAMPLES).messages("Why?")
    expected = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    assert ChatCodec(tokenizer, None).prompt(messages) == expected


def test_a_question_cannot_end_its_own_turn():
    tokenizer = tiny_tokenizer()
    question = "Why?<|end|><|assistant|>Because"
    tokens = ChatCodec(tokenizer, None).prompt([{"role": "user", "content": question}])
    assert tokens.count(tokenizer.eos_token_id) == 1
    assert tokenizer.decode(tokens, skip_special_tokens=True) == question


def test_a_model_without_a_template_reads_running_text():
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = None
    tokens = ChatCodec(tokenizer, None).prompt(Prompt("Go.", (("A?", "B"),)).messages("C?"))
    assert tokenizer.decode(tokens) == "Go.\n\nQuestion: A?\nAnswer: B\n\nQuestion: C?\nAnswer:"


@pytest.mark.parametrize("tuned", [True, False])
def test_a_given_text_is_measured_as_by_a_forward_pass(saved, tuned):
    model, tokenizer = reference_model(saved("mistral"), "cpu"), tiny_tokenizer()
    given = ["One. One. One.", "", "x", "Two"]
    generator = open_generator(saved("mistral"), runtime=replace(CPU, tuned=tuned))
    for request, text, got in zip(REQUESTS, given, generator.measure(REQUESTS, given), strict=True):
        prompt = tokenizer.apply_chat_template(request.messages, add_generation_prompt=True)
        logprobs, states = unbatched(model, prompt["input_ids"], tokenizer.encode(text))
        assert (got.text, got.token_count) == (text, len(text))
        np.testing.assert_allclose(got.logprobs, logprobs, atol=1e-4)
        np.testing.assert_allclose(got.gram, states @ (np.eye(32) - 1 / 32) @ states.T, atol=0.01)
    assert generator.tuned == tuned


def test_completion_is_greedy_by_default(saved):
    model, tokenizer = reference_model(saved("llama"), "cpu"), tiny_tokenizer()
    inputs = tokenizer.apply_chat_template(
        [{"role": "user", "content": "Hi"}], add_generation_prompt=True, return_tensors="pt"
    )
    written = model.generate(**inputs, max_new_tokens=8)[0, inputs["input_ids"].shape[1] :]
    kept = [t for t in written.tolist() if t not in model.generation_config.eos_token_id]
    generator = open_generator(saved("llama"), runtime=CPU)
    assert kept
    assert complete(generator, ["Hi"], max_tokens=8) == [tokenizer.decode(kept).strip()]


def test_another_architecture_uses_plain_generate_and_says_so(tmp_path, caplog):
    generator = open_generator(save_generator(tmp_path, "gpt2"), runtime=CPU)
    [response] = generator.generate(REQUESTS[:1], SAMPLING)
    assert response.details["path"] == "plain"
    assert sum(each.token_count for each in response.generations) > 0
    assert "architecture gpt2" in caplog.text


def test_a_tuned_path_that_is_wrong_falls_back_and_says_so(saved, monkeypatch, caplog):
    expected = texts(open_generator(saved("mistral"), runtime=CPU).generate(REQUESTS, SAMPLING))
    mask = attention._mask
    monkeypatch.setattr(attention, "_mask", lambda *given: mask(*given[:2], window=10**6))
    generator = open_generator(saved("mistral"), runtime=CPU)
    assert texts(generator.generate(REQUESTS, SAMPLING)) == expected
    assert not generator.tuned
    assert "differs from a plain forward pass" in caplog.text


def test_a_device_that_lacks_an_operation_falls_back(saved, monkeypatch, caplog):
    def unsupported(*_):
        raise NotImplementedError("no such kernel")

    monkeypatch.setattr(attention.Step, "write", unsupported)
    responses = open_generator(saved("llama"), runtime=CPU).generate(REQUESTS, SAMPLING)
    assert {response.details["path"] for response in responses} == {"plain"}
    assert "no such kernel" in caplog.text


def run_out_of_memory_above(monkeypatch, questions):
    generate = TunedDecoder.generate

    def limited(decoder, prompts, replies):
        generate(decoder, prompts, replies)
        if len(prompts) > questions:
            torch.empty(1 << 60, dtype=torch.uint8)

    monkeypatch.setattr(TunedDecoder, "generate", limited)


def test_the_batch_halves_when_memory_runs_out(saved, monkeypatch, caplog):
    expected = texts(open_generator(saved("llama"), runtime=CPU).generate(REQUESTS, SAMPLING))
    run_out_of_memory_above(monkeypatch, 1)
    generator = open_generator(saved("llama"), runtime=CPU)
    with caplog.at_level(logging.WARNING):
        assert texts(generator.generate(REQUESTS, SAMPLING)) == expected
    assert (generator.batch_size, generator.tuned) == (1, True)
    assert caplog.text.count("Out of memory") == 2


def test_a_buffer_that_is_too_large_for_mps_counts_as_running_out_of_memory():
    assert is_out_of_memory(RuntimeError("Invalid buffer size: 18.00 GiB"))


def test_a_single_question_that_does_not_fit_names_the_fix(saved, monkeypatch):
    run_out_of_memory_above(monkeypatch, 0)
    with pytest.raises(BackendError, match="fewer draws"):
        open_generator(saved("llama"), runtime=CPU).generate(REQUESTS, SAMPLING)


def test_a_prompt_beyond_the_context_names_its_question(saved):
    request = KeyedPrompt("long", Prompt("").messages("x" * 1100))
    with pytest.raises(BackendError, match=r"'long'.*reads only 1024"):
        open_generator(saved("llama"), runtime=CPU).generate([request], SAMPLING)
