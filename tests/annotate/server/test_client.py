"""Replies that a healthy Label Studio does not give."""

import httpx
import pytest

from annotate.server.client import Client, ServerError

TOKEN = "0123456789abcdef"
CALLS = {
    "users": (),
    "project_titled": ("title",),
    "export": (1,),
    "import_tasks": (1, [{"item_id": "i1"}]),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("status", "content", "cause"),
    [
        (200, {"html": "<p>Welcome</p>"}, "does not answer like Label Studio"),
        (302, {"headers": {"location": "/login"}}, "does not answer like Label Studio"),
        (401, {"json": {"detail": f"{TOKEN} is unknown"}}, "rejected the token"),
        (400, {"json": {"validation_errors": "too long"}}, "answered with 400 too long"),
        (502, {"html": "<p>Bad gateway</p>"}, "answered with 502"),
    ],
)
def test_a_failed_request_is_explained_and_never_sent_again(call, status, content, cause):
    sent = []

    def reply(request):
        sent.append(request)
        return httpx.Response(status, **content)

    http = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(reply))
    with pytest.raises(ServerError, match=cause) as raised:
        getattr(Client(http, TOKEN, "Mend it."), call)(*CALLS[call])
    assert TOKEN not in str(raised.value)
    assert len(sent) == 1
