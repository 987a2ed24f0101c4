"""The study's format versions, and the migration from each to the next."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from study.errors import UserError
from study.records import words_of_b

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def stored_format(connection: sqlite3.Connection, file: Path) -> int:
    """The format of a study that this release can read, or 0 for an empty file."""
    version, tables, ours = connection.execute(
        "SELECT user_version, count(name), total(name = 'label_receipt') "
        "FROM pragma_user_version LEFT JOIN sqlite_master"
    ).fetchone()
    if version > len(MIGRATIONS) and ours:
        raise UserError(
            f"{file} has study format {version}, and this labelaudit reads up to "
            f"{len(MIGRATIONS)}. Upgrade labelaudit to open it."
        )
    if (tables or version) and not ours:
        raise UserError(f"{file} is another program's database, not a study. Check the path.")
    return int(version)


def migrate(connection: sqlite3.Connection, keep_copy_of: Path | None = None) -> None:
    """Bring a study up to this release's format, wholly or not at all."""
    connection.execute("PRAGMA journal_mode = WAL")
    # Rebuilding a table would otherwise count as deleting the rows that others refer to.
    connection.execute("PRAGMA foreign_keys = OFF")
    connection.create_function("words_b", 1, lambda fields: words_of_b(json.loads(fields)))
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        # Read under the write lock: another command may have migrated meanwhile.
        [version] = connection.execute("PRAGMA user_version").fetchone()
        if keep_copy_of and 0 < version < len(MIGRATIONS):
            _copy(keep_copy_of, keep_copy_of.with_suffix(f".format-{version}.sqlite"))
        for migration in MIGRATIONS[version:]:
            for statement in _statements(migration.read_text(encoding="utf-8")):
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {max(version, len(MIGRATIONS))}")


def _copy(file: Path, target: Path) -> None:
    with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(target)) as copy:
        source.backup(copy)


def _statements(script: str) -> Iterator[str]:
    """Split a script, because `executescript` would commit the open transaction."""
    pending = ""
    for line in script.splitlines(keepends=True):
        pending += line
        if sqlite3.complete_statement(pending):
            yield pending
            pending = ""
