"""Passwords and tokens, kept apart from the study's database in a file only its owner can read."""

import json
import secrets
import tempfile
from pathlib import Path

from study import UserError

FILE = "label-studio-secrets.json"
# Nothing that is misread when copied by hand; 20 of these hold 99 bits.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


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
