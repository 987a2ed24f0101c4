"""What a study remembers of its server: the address and, in a private file, the secrets."""

import ipaddress
import json
import secrets
import socket
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlsplit

from study import Study, UserError

LOOPBACK = "127.0.0.1"
EVERYWHERE = {"0.0.0.0": LOOPBACK, "::": "::1"}
FILE = "label-studio-secrets.json"
# Nothing that is misread when copied by hand; 20 of these hold 99 bits.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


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


def random_secret(length: int = 20) -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(length))


class Credentials:
    """The secrets of one study, by name. Callers that write hold the study's annotate lock."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE

    def get(self, name: str) -> str | None:
        return self._read().get(name)

    def put(self, name: str, value: str) -> None:
        content = json.dumps({**self._read(), name: value}, indent=2)
        # A temporary file is owner-only from its first byte.
        with tempfile.NamedTemporaryFile("w", dir=self._path.parent, delete=False) as file:
            file.write(content)
        Path(file.name).replace(self._path)

    def _read(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._path.read_text()))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError):
            raise UserError(
                f"{self._path} cannot be read. Run the command as the file's owner, or delete the "
                "file and run `labelaudit annotate up` to get new passwords. No label is affected."
            ) from None
