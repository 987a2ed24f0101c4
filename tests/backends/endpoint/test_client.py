"""The endpoint client against a server that produces each fault on demand."""

import socket
import threading
import time
from email.utils import formatdate

import pytest

from backends.endpoint.chat import ChatRequest
from backends.endpoint.client import FAILURES_IN_A_ROW, Endpoint
from backends.endpoint.faults import retry_after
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

HELLO = [{"role": "user", "content": "Hello"}]
EVERYTHING = ChatRequest(
    HELLO,
    temperature=0.0,
    max_tokens=5,
    seed=1,
    stop=["\n"],
    logprobs=True,
    top_logprobs=2,
    schema={"type": "object"},
    extra={"top_k": 0},
)


def connect(server, **options):
    return Endpoint("m", EndpointOptions(server.url, **options), first_backoff=0.001)


def ask_many(endpoint, count, request=EVERYTHING):
    groups = endpoint.complete_many((number, request) for number in range(count))
    return dict(pair for group in groups for pair in group)


def test_the_body_uses_only_the_openai_packages_own_parameters():
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase

    with scripted_endpoint(in_turn(says("{}"))) as server:
        ask_once(connect(server), EVERYTHING)
    [body] = server.requests
    assert body.keys() - CompletionCreateParamsBase.__annotations__.keys() == {"top_k"}
    assert (body["temperature"], body["top_k"], body["logprobs"]) == (0, 0, True)
    assert body["response_format"]["json_schema"]["schema"] == {"type": "object"}


@pytest.mark.parametrize(
    ("parameter", "rejection"),
    [
        ("max_tokens", fails(400, "Use 'max_completion_tokens' instead.", param="max_tokens")),
        ("max_tokens", fails(400, "max_tokens is unsupported; send max_completion_tokens")),
        ("temperature", fails(400, "'temperature' does not support 0.0 with this model.")),
        ("logprobs", fails(403, "You are not allowed to request logprobs from this model")),
        ("logprobs", fails(400, "Logprobs is not enabled for this model")),
        ("response_format", fails(400, "This model does not support json_schema.")),
        ("seed", Response({"detail": "Unexpected fields in the request: {'seed'}"}, 422)),
        ("top_k", fails(400, "Unrecognized request argument supplied: top_k")),
    ],
)
def test_a_rejected_parameter_is_adapted_once(parameter, rejection, caplog):
    with scripted_endpoint(lambda body: rejection if parameter in body else says("{}")) as server:
        endpoint = connect(server, concurrency=1)
        replies = ask_many(endpoint, 3)
    assert [reply.text for reply in replies.values()] == ["{}"] * 3
    assert len(server.requests) == 4
    assert endpoint.rejected == {parameter}
    assert caplog.text.count(f"rejects {parameter}") == 1
    last = server.requests[-1]
    assert last["max_completion_tokens" if parameter == "max_tokens" else "max_tokens"] == 5
    assert ("top_logprobs" in last) == (parameter != "logprobs")


def test_a_prompt_that_is_too_long_fails_alone_and_adapts_nothing():
    too_long = fails(400, "'max_tokens' is too large: the maximum context length is 8 tokens")
    with scripted_endpoint(in_turn(*[too_long] * 25, says("{}"))) as server:
        endpoint = connect(server, concurrency=1)
        replies = ask_many(endpoint, 26)
    # Waiting threads get the one slot in any order, so any request may be the last.
    errors = [reply.error for reply in replies.values() if reply.error is not None]
    assert (len(replies), len(errors)) == (26, 25)
    assert all("context length" in error for error in errors)
    assert not endpoint.rejected


def test_ignored_parameters_are_noticed(caplog):
    with scripted_endpoint(in_turn(says("plain words"))) as server:
        endpoint = connect(server)
        reply = ask_once(endpoint, ChatRequest(HELLO, logprobs=True, schema={"type": "object"}))
    assert endpoint.ignored == {"logprobs", "response_format"}
    assert reply.tokens is None
    assert caplog.text.count("ignores") == 2


@pytest.mark.parametrize(
    "fault",
    [
        fails(429, "slow down"),
        fails(500),
        fails(504, "The upstream server took too long to respond"),
        fails(503, "The queue is too long"),
        Response({"choices": [{"message": {"content": "cor"}, "error": {"code": 502}}]}),
        Response(b"<html>Bad gateway</html>", 502),
        Response(b"{broken"),
        Response({"error": {"message": "upstream fell over"}}),
        Response({"choices": []}),
        Response(None, status=0),
    ],
)
def test_a_passing_fault_is_retried(fault):
    with scripted_endpoint(in_turn(fault, fault, says("fine"))) as server:
        assert ask_once(connect(server), ChatRequest(HELLO)).text == "fine"
    assert len(server.requests) == 3


def test_retries_are_bounded_and_the_reason_is_kept():
    with scripted_endpoint(in_turn(says("fine"), fails(503, "overloaded"))) as server:
        replies = ask_many(connect(server, concurrency=1, retries=2), 2)
    assert replies[1].error == "HTTP 503: overloaded"
    assert len(server.requests) == 1 + 3


def test_a_silent_server_times_out():
    with (
        scripted_endpoint(in_turn(says("late")), latency=2) as server,
        pytest.raises(BackendError, match=r"no reply within 0\.05 seconds"),
    ):
        ask_once(connect(server, timeout=0.05, retries=0), ChatRequest(HELLO))


def test_retry_after_is_honoured():
    with scripted_endpoint(in_turn(fails(429, retry_after="0.4"), says("fine"))) as server:
        ask_once(connect(server), ChatRequest(HELLO))
    assert server.times[1] - server.times[0] >= 0.4


def test_retry_after_may_be_a_date_or_milliseconds():
    in_an_hour = formatdate(time.time() + 3600, usegmt=True)
    assert retry_after({"retry-after": in_an_hour}) == pytest.approx(3600, abs=60)
    assert retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert retry_after({"retry-after": "soon"}) is None


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (fails(401, "Incorrect API key provided"), "Set OPENAI_API_KEY"),
        (fails(429, "See your plan", code="insufficient_quota"), "quota is spent"),
        (fails(404, "Not here", code="model_not_found"), "model's name"),
        (fails(400, "The model `m` does not exist"), "model's name"),
        (fails(429, retry_after="3600"), "pause of 3600 s"),
    ],
)
def test_a_hopeless_fault_stops_at_once(fault, fix):
    with scripted_endpoint(in_turn(fault)) as server, pytest.raises(BackendError, match=fix):
        ask_many(connect(server, concurrency=1), 100)
    assert len(server.requests) == 1


def test_a_server_that_stays_down_ends_the_run():
    with (
        scripted_endpoint(in_turn(says("fine"), fails(500))) as server,
        pytest.raises(BackendError, match="in a row"),
    ):
        ask_many(connect(server, concurrency=1, retries=0), 1000)
    assert len(server.requests) == 1 + FAILURES_IN_A_ROW


def test_replies_in_flight_arrive_before_the_error_that_ends_the_run():
    refused = threading.Event()

    def script(body):
        if body["seed"] == 1:
            refused.set()
            return fails(402)
        refused.wait(10)
        time.sleep(0.1)
        return says("paid for")

    with scripted_endpoint(script) as server:
        groups = connect(server).complete_many((n, ChatRequest(HELLO, seed=n)) for n in range(2))
        assert next(groups)[0][1].text == "paid for"
        with pytest.raises(BackendError, match="quota"):
            next(groups)


def test_a_closed_port_is_named():
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unserved.getsockname()[1]}/v1"
        with pytest.raises(BackendError, match="server is running"):
            ask_once(Endpoint("m", EndpointOptions(url), first_backoff=0.001), ChatRequest(HELLO))


def test_concurrency_is_reached_and_never_passed():
    together = threading.Barrier(4, timeout=20)

    def script(_body):
        together.wait()
        return says("{}")

    with scripted_endpoint(script) as server:
        assert len(ask_many(connect(server, concurrency=4), 12)) == 12
    assert server.most_at_once == 4


def test_the_rate_limit_spaces_requests():
    with scripted_endpoint(in_turn(says("{}"))) as server:
        start = time.monotonic()
        ask_many(connect(server, rpm=600), 6)
    assert max(server.times) - start >= 0.5


def test_the_key_is_sent_but_never_shown(monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-secret-123")
    with (
        scripted_endpoint(in_turn(fails(401, "sk-secret-123 is wrong \x1b[2J"))) as server,
        pytest.raises(BackendError, match="MY_KEY") as raised,
    ):
        ask_once(connect(server, api_key_env="MY_KEY"), ChatRequest(HELLO))
    assert server.authorization == "Bearer sk-secret-123"
    assert "secret" not in str(raised.value)
    assert "\x1b" not in str(raised.value)


def test_a_login_in_the_url_is_not_shown():
    endpoint = Endpoint("m", EndpointOptions("http://me:secret@127.0.0.1:8000/v1?key=secret"))
    assert endpoint.address == "http://127.0.0.1:8000/v1"


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://127.0.0.1:port/v1"])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(BackendError, match="base URL"):
        Endpoint("m", EndpointOptions(url))
