"""Which server to ask, and at what pace."""

from dataclasses import dataclass, replace
from typing import Any, Self

from backends.errors import BackendError

ENDPOINT_PREFIX = "openai:"
"""Marks a model that a server runs."""


@dataclass(frozen=True)
class EndpointOptions:
    """Each field is named after its flag. `api_key_env` names the variable that holds the key."""

    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    concurrency: int = 8
    rpm: float | None = None
    timeout: float = 120.0
    retries: int = 5

    def __post_init__(self) -> None:
        if self.concurrency < 1 or self.retries < 0 or self.timeout <= 0:
            raise BackendError("Concurrency and timeout must be above 0, and retries 0 or more.")
        if self.rpm is not None and not self.rpm > 0:
            raise BackendError(f"The rate limit must be above 0; got {self.rpm}.")

    def given(self, **flags: Any) -> Self:
        """These options, with those of the flags that were given."""
        return replace(self, **{name: value for name, value in flags.items() if value})
