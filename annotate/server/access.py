"""Open whichever server a study uses: the managed one, or the user's own."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache

from annotate.server import managed
from annotate.server.client import Account, Client, ServerError, connection
from annotate.server.managed import ManagedServer
from annotate.server.settings import Address, Credentials, load_address
from study import Study, UserError
from study.team import Member

TURN = "server"
"""The lock that commands and the live pull take in turn."""
_FIX = (
    "Check that it is running and that this is the address of its home page. "
    "`labelaudit annotate connect` changes the address."
)


class OwnServer:
    """The user's Label Studio, reached with their token. Annotators bring their own accounts."""

    def __init__(self, address: Address, token: str | None) -> None:
        if not (token and token.isascii() and token.isprintable() and " " not in token):
            raise UserError(
                f"There is no usable token for {address.url}. Copy one, with nothing around it, "
                "from its Account & Settings page and give it to `labelaudit annotate connect`."
            )
        self.address = address
        self.http = connection(address.url, local=False)
        self._client = Client(self.http, token, _FIX)
        self.users = cache(self._client.users)

    def account(self, member: Member) -> Account:
        email = member.email or ""
        return Account(self._client, self.users().get(email), email)

    def close(self) -> None:
        self.http.close()


def require_emails(team: Iterable[Member]) -> None:
    """Refuse a team in which a member has no account's email, or two have the same."""
    owners: dict[tuple[str, str], str] = {}
    for member in {member.name: member for member in team}.values():
        if not member.email:
            raise UserError(
                f"On your own Label Studio, '{member.name}' needs the email of their account "
                f"there. Name them as {member.name}=EMAIL."
            )
        # An annotator may also adjudicate, from the same account.
        owner = owners.setdefault((member.email, member.role), member.name)
        if owner != member.name:
            raise UserError(
                f"'{owner}' and '{member.name}' both have the account "
                f"{member.email}. Give each person their own."
            )


Server = ManagedServer | OwnServer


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
