"""Where a study's server is, as the study remembers it."""

import ipaddress
import socket
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from study import Study, UserError

LOOPBACK = "127.0.0.1"
EVERYWHERE = {"0.0.0.0": LOOPBACK, "::": "::1"}


@dataclass(frozen=True)
class Address:
    """The managed server listens on `host` and `port`; the user's own has only `own_url`."""

    host: str = LOOPBACK
    port: int = 0
    public_url: str = ""
    own_url: str = ""

    @property
    def url(self) -> str:
        """Where we reach it."""
        return self.own_url or self._at(EVERYWHERE.get(self.host, self.host))

    @property
    def link(self) -> str:
        """Where annotators reach it."""
        if self.host in EVERYWHERE and not self.public_url:
            return self._at(socket.gethostname())
        return self.public_url or self.url

    @property
    def is_exposed(self) -> bool:
        """Whether passwords and tokens would cross a network in the clear."""
        link = urlsplit(self.link)
        try:
            local = ipaddress.ip_address(link.hostname or "").is_loopback
        except ValueError:
            local = link.hostname == "localhost"
        return link.scheme == "http" and not local

    def _at(self, host: str) -> str:
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def load_address(study: Study) -> Address | None:
    fields = study.notes.get("annotate", "server")
    return None if fields is None else Address(**fields)


def save_address(study: Study, address: Address | None) -> None:
    study.notes.put("annotate", "server", address and asdict(address))


def checked_url(url: str, option: str) -> str:
    try:
        parts = urlsplit(url.strip())
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        plain = "@" not in parts.netloc and not parts.query and url.isprintable()
    except ValueError:
        whole = plain = False
    if not (whole and plain):
        # The value is not repeated, since it may hold a password.
        raise UserError(
            f"{option} must be a plain address such as https://labels.example.org, starting with "
            "http:// or https://, with no login and no query."
        )
    return parts._replace(fragment="").geturl().rstrip("/")
