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
