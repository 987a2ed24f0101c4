"""Open whichever server a study uses."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from annotate.server import managed
from annotate.server.address import load_address
from annotate.server.client import ServerError
from annotate.server.credentials import Credentials
from annotate.server.managed import ManagedServer
from annotate.server.own import OwnServer
from study import Study

Server = ManagedServer | OwnServer
TURN = "server"
"""The lock that commands and the live pull take in turn."""


@contextmanager
def exclusive(study: Study) -> Iterator[None]:
    """Refuse a second command, and wait for the live pull, which may be restarting the server."""
    with study.lock("annotate"), study.lock(TURN, wait=600):
        yield


def uses_own_server(study: Study) -> bool:
    address = load_address(study)
    return bool(address and address.own_url)


def has_server(study: Study) -> bool:
    """Whether there is a server to pull from: the managed one running, or the user's own."""
    return uses_own_server(study) or managed.is_running(study)


@contextmanager
def open_server(study: Study) -> Iterator[Server]:
    address = load_address(study)
    server: Server
    if address and address.own_url:
        server = OwnServer(address, Credentials(study.folder).get("token"))
    elif address and managed.is_running(study):
        server = ManagedServer(study, address)
    else:
        raise ServerError(
            f"{managed.why_not_running(study)} Start it with "
            f"`labelaudit annotate up {study.quoted}`."
        )
    with closing(server):
        yield server
