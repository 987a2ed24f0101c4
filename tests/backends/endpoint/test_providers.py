"""The hosted services' own ways of saying no, in the shapes that they send."""

import json

import pytest

from backends.endpoint.chat import ChatRequest
from backends.endpoint.client import Endpoint
from backends.endpoint.options import EndpointOptions
from backends.errors import BackendError
from tests.support.scripted_endpoint import (
    Response,
    ask_once,
    fails,
    in_turn,
    says,
    scripted_endpoint,
)

HELLO = ChatRequest(
    [{"role": "user", "content": "Hello"}],
    temperature=0.1,
    max_tokens=5,
    logprobs=True,
    extra={"top_p": 1},
)


def ask(*responses):
    with scripted_endpoint(in_turn(*responses)) as server:
        endpoint = Endpoint("m", EndpointOptions(server.url), first_backoff=0.001)
        return ask_once(endpoint, HELLO), endpoint, server


def test_openais_reached_output_limit_is_a_reply_that_was_cut_off():
    said = "Could not finish the message because max_tokens or model output limit was reached."
    reply, endpoint, _ = ask(fails(400, said, param="max_tokens"))
    assert (reply.finish_reason, reply.error, endpoint.rejected) == ("length", None, set())


def gemini_quota(period):
    details = [
        {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.3s"},
    ]
    said = "You exceeded your current quota, please check your plan and billing details."
    return Response([{"error": {"code": 429, "message": said, "details": details}}], 429)


def test_geminis_limit_per_minute_is_waited_out_and_its_daily_one_is_not():
    reply, _, server = ask(gemini_quota("Minute"), says("fine"))
    assert reply.text == "fine"
    assert server.times[1] - server.times[0] >= 0.3
    with pytest.raises(BackendError, match="tomorrow"):
        ask(gemini_quota("Day"), says("fine"))


def openrouter(status, message="Provider returned error", **metadata):
    return Response({"error": {"code": status, "message": message, "metadata": metadata}}, status)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (
            openrouter(403, "m requires moderation on X. Your input was flagged", reasons=[]),
            "flagged",
        ),
        (openrouter(400, raw=json.dumps({"error": {"message": "prompt is too long"}})), "too long"),
        (openrouter(400, raw="maximum context length is 8"), "context length"),
        (Response(openrouter(400, raw={"message": "prompt is too long"}).body), "too long"),
    ],
)
def test_openrouter_turns_down_one_text_with_its_cause(fault, cause):
    assert cause in ask(fault, says("fine"))[0].error


def test_a_parameter_that_openrouters_provider_rejects_is_left_out():
    raw = json.dumps({"error": {"message": "Not supported.", "param": "logprobs"}})
    reply, endpoint, _ = ask(openrouter(400, raw=raw), says("fine"))
    assert (reply.text, endpoint.rejected) == ("fine", {"logprobs"})


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_azures_url_keeps_its_version_and_the_key_goes_in_its_header(ending, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "azure-key")
    with scripted_endpoint(in_turn(says("fine"))) as server:
        url = f"{server.url}/deployments/m{ending}?api-version=2024-10-21"
        ask_once(Endpoint("m", EndpointOptions(url)), HELLO)
    assert server.path == "/v1/deployments/m/chat/completions?api-version=2024-10-21"
    assert server.headers["api-key"] == "azure-key"


def test_claude_keeps_the_temperature_and_loses_our_top_p():
    said = "`temperature` and `top_p` cannot both be specified for this model."
    _, endpoint, server = ask(fails(400, said), says("fine"))
    assert (endpoint.rejected, server.requests[-1]["temperature"]) == ({"top_p"}, 0.1)


@pytest.mark.parametrize(
    "said",
    [
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
        "The decoder prompt (length 5000) is longer than the maximum model length of 4096.",
        "This model's maximum prompt length is 131072 but the request contains 150000 tokens.",
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.",
    ],
)
def test_prompts_that_are_too_long_never_end_the_run(said):
    with scripted_endpoint(in_turn(fails(400, said))) as server:
        groups = Endpoint("m", EndpointOptions(server.url)).complete_many(enumerate([HELLO] * 25))
        assert [reply.error for group in groups for _, reply in group] == [f"HTTP 400: {said}"] * 25


@pytest.mark.parametrize(
    ("prompt", "counted", "fingerprint", "cut"),
    [
        ("The river flows south. " * 2000, 4096, "fp_ollama", True),
        ("The river flows south. " * 2000, 3000, None, True),
        ("The river flows south. " * 2000, 40, "fp_ollama", True),
        ("The river flows south. " * 900, 4096, "fp_ollama", True),
        ("The river flows south. " * 450, 2050, "fp_ollama", True),
        ("河水向南流。" * 3000, 2000, "fp_ollama", True),
        ("The river flows south. " * 2000, 10_020, "fp_ollama", False),
        ("河水向南流。" * 3000, 9000, "fp_ollama", False),
        ("The river flows south. " * 2000, 40, None, False),  # The rest was cached.
        ("The river flows south. " * 2000, 0, "fp_ollama", False),
        ("-" * 3000 + " " * 20_000, 300, "fp_ollama", False),
    ],
    ids=lambda value: str(value)[:9],
)
def test_a_prompt_that_the_server_has_cut_gets_no_reply(prompt, counted, fingerprint, cut):
    body = says("Yes").body | {"usage": {"prompt_tokens": counted}}
    with scripted_endpoint(in_turn(Response(body | {"system_fingerprint": fingerprint}))) as server:
        request = ChatRequest([{"role": "user", "content": prompt}])
        reply = ask_once(Endpoint("m", EndpointOptions(server.url)), request)
    assert (reply.text, "OLLAMA_CONTEXT_LENGTH" in str(reply.error)) == (
        None if cut else "Yes",
        cut,
    )
