"""Generation through an endpoint: a real llama.cpp server, and scripted ones for their quirks."""

from contextlib import closing

import numpy as np
import pytest

from backends.endpoint.options import EndpointOptions
from backends.errors import BackendError
from backends.generation.choice import open_generator
from backends.generation.protocol import KeyedPrompt, Runtime, Sampling
from pipeline.generation.systems import Prompt
from tests.support.llama_server import MODEL, SOURCE, llama_server
from tests.support.scripted_endpoint import Response, fails, says, scripted_endpoint

REQUEST = KeyedPrompt(
    "q",
    Prompt("Answer briefly.", (("Invent a name for a cat.", "Tom"),)).messages(
        "Invent a name for a dog."
    ),
)


def ask(url, sampling, model="m"):
    runtime = Runtime(endpoint=EndpointOptions(url))
    with closing(open_generator(f"openai:{model}", runtime=runtime)) as generator:
        return generator.generate([REQUEST], sampling)[0]


def test_a_real_server_gives_the_local_models_tokens_and_raw_log_probabilities():
    with llama_server() as url:
        answer, *draws = ask(url, Sampling(max_tokens=24, draws=2), MODEL).generations
    with closing(open_generator(SOURCE, runtime=Runtime(device="cpu", tuned=False))) as local:
        [expected] = local.measure([REQUEST], [answer.text])
    assert not answer.truncated
    assert answer.token_count == expected.token_count
    # The server computes in half precision. After temperature 0.1 these would all be near 0.
    np.testing.assert_allclose(answer.logprobs, expected.logprobs, atol=0.05)
    assert answer.logprobs.min() < -0.1
    assert len({draw.text for draw in draws}) > 1


def test_each_generation_has_its_own_seed_and_the_servers_filters_are_off():
    with scripted_endpoint(lambda _: says("Paris")) as server:
        ask(server.url, Sampling(draws=2))
    assert sorted(body["temperature"] for body in server.requests) == [0.1, 1.0, 1.0]
    assert len({body["seed"] for body in server.requests}) == 3
    assert {(b["top_k"], b["top_p"], b["min_p"]) for b in server.requests} == {(-1, 1, 0)}


@pytest.mark.parametrize(
    ("text", "tokens", "finish", "expected"),
    [
        ("Paris", ["Par", "is"], "stop", ("Paris", 2, False)),
        ("Paris", ["Par", "is", ""], "stop", ("Paris", 2, False)),
        ("Paris", ["Par", "is", "<|im_end|>"], "stop", ("Paris", 2, False)),
        ("a <b>", ["a ", "<b>"], "stop", ("a <b>", 2, False)),
        ("Paris.\nMore", ["Paris", ".\n", "More"], "length", ("Paris.", 2, False)),
        ("\nParis\nMore", ["\n", "Paris", "\n", "More"], "stop", ("Paris", 2, False)),
        ("Par", ["Par"], "length", ("Par", 1, True)),
        ("", ["<|im_end|>"], "stop", ("", 0, False)),
    ],
)
def test_only_the_answers_own_tokens_count(text, tokens, finish, expected):
    logprobs = [{"token": token, "logprob": -1.0 - n} for n, token in enumerate(tokens)]
    with scripted_endpoint(lambda _: says(text, finish_reason=finish, logprobs=logprobs)) as server:
        [got] = ask(server.url, Sampling(draws=0)).generations
    assert (got.text, got.token_count, got.truncated) == expected
    assert list(got.logprobs) == [-1.0 - n for n in range(got.token_count)]


def test_a_placeholder_for_a_log_probability_is_not_taken_as_one():
    reply = says("x", logprobs=[{"token": "x", "logprob": -9999.0}])
    with scripted_endpoint(lambda _: reply) as server:
        [got] = ask(server.url, Sampling(draws=0)).generations
    assert (got.token_count, got.logprobs) == (1, None)


def test_a_server_that_refuses_the_temperature_is_used_only_at_its_own():
    def script(body):
        refusal = fails(400, "Unsupported value: 'temperature'", param="temperature")
        return refusal if "temperature" in body else says("Paris")

    with scripted_endpoint(script) as server:
        with pytest.raises(BackendError, match="--temperature 1"):
            ask(server.url, Sampling(draws=1))
        assert len(ask(server.url, Sampling(draws=1, answer_temperature=1)).generations) == 2


def replying(finish="stop", fingerprint=None, **message):
    choice = {"message": message, "finish_reason": finish}
    usage = {"completion_tokens": 30}
    return Response({"choices": [choice], "usage": usage, "system_fingerprint": fingerprint})


@pytest.mark.parametrize(
    "reply",
    [
        replying("length", content=""),
        replying("length", content=None, reasoning_content="Let me see"),
        replying(content="", reasoning="Let me see"),
        replying(content=[{"type": "thinking", "thinking": "Let me see"}]),
        replying(content="<think>"),
        fails(400, "Could not finish: max_tokens or model output limit was reached."),
    ],
)
def test_a_reply_that_ends_before_its_answer_is_a_failed_request(reply):
    with scripted_endpoint(lambda _: reply) as server:
        response = ask(server.url, Sampling(draws=0))
    assert not response.generations
    assert "raise --max-tokens" in response.error


def test_reasoning_does_not_count_as_the_answers_length():
    with scripted_endpoint(lambda _: replying(content="Rex", reasoning="Let me see")) as server:
        [got] = ask(server.url, Sampling(draws=0)).generations
    assert (got.text, got.token_count) == ("Rex", None)


def test_ollama_is_asked_not_to_think_and_its_own_filters_are_named(caplog):
    with scripted_endpoint(lambda _: replying(content="Rex", fingerprint="fp_ollama")) as server:
        ask(server.url, Sampling(draws=2))
    assert {body["reasoning_effort"] for body in server.requests} == {"none"}
    assert caplog.text.count("Modelfile") == 1


def test_a_model_that_must_think_is_asked_without_the_switch():
    refusal = fails(400, "Reasoning is mandatory for this endpoint and cannot be disabled.")
    with scripted_endpoint(lambda x: refusal if "reasoning_effort" in x else says("Rex")) as server:
        assert ask(server.url, Sampling(draws=0)).dropped == ["reasoning_effort"]
