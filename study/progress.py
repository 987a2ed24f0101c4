"""How a stage tells whoever listens how far it has come, and what is odd."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

log = logging.getLogger("labelaudit")
Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

LISTENER: ContextVar[Listener] = ContextVar(
    "listener", default=lambda *_: nullcontext(lambda _: None)
)


def progress(description: str, total: int | None) -> AbstractContextManager[Advance]:
    """A context that yields `advance(count)`."""
    return LISTENER.get()(description, total)
