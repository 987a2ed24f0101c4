"""The user's own Label Studio, reached with their token. Annotators bring their own accounts."""

from collections.abc import Iterable
from functools import cache

from annotate.server.address import Address
from annotate.server.client import Account, Client, connection
from study import UserError
from study.team import Member

_FIX = (
    "Check that it is running and that this is the address of its home page. "
    "`labelaudit annotate connect` changes the address."
)


class OwnServer:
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
