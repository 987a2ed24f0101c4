"""Errors that a user can mend."""

import json
import sqlite3
from pathlib import Path


class UserError(Exception):
    """A mistake in the input or the order of steps; the message names the cause and the fix."""


class BusyError(UserError):
    """Another command is working on the same study."""


def explained(error: BaseException, file: Path) -> UserError | None:
    """A `UserError` for a damaged study file or a failing disk, and None for any other error."""
    # An extended code, such as that of a failed write, ends in its primary code.
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    # SQLite does not notice zeroes in the last page of a long value.
    zeroed = isinstance(error, json.JSONDecodeError) and "\0" in error.doc
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or zeroed:
        return UserError(
            f"{file} is damaged, or is no study ({error}). Restore its folder from a copy. Without "
            "one, the sqlite3 program's `.recover` saves what can still be read."
        )
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return UserError(
            f"The disk that holds {file}, or the one for temporary files, is full or failing "
            f"({error}). What was stored before is safe. Free some space, and run this again."
        )
    return None
