"""Errors of models and endpoints that a user can mend, and the log of what they go on from."""

import importlib
import logging
from types import ModuleType

log = logging.getLogger("labelaudit")


class BackendError(Exception):
    """A model or endpoint cannot be used; the message names the cause and the fix."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise BackendError(
            f"This needs {error.name}, which comes with labelaudit's '{extra}' extra. "
            f'Install it from your clone of labelaudit with: pip install ".[{extra}]"'
        ) from error
