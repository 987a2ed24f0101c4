"""The SQLite connection: transactions, and the queries that every record shares."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from study.errors import BusyError, UserError, explained
from study.formats import MIGRATIONS, migrate, stored_format
from study.records import Settings
from study.task import QA, Task, migrated

BUSY_SECONDS = 60.0
_ROWS_PER_FETCH = 100_000
_ROWS_PER_INSERT = 250

ANSWER_KEY = "(SELECT key FROM answer WHERE id = ?)"
"""Turns an answer's id into its key. An unknown id gives NULL, which no table accepts."""
Parts = dict[str, Sequence[Any]]
"""Many records, as a list for each of their fields."""

to_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode


def check_same_settings(what: str, name: str, stored: Settings, wanted: Settings, fix: str) -> None:
    """Refuse to reuse a name for other settings."""
    wanted = json.loads(to_json(wanted))
    changes = [
        f"{key} is {stored.get(key)!r:.80}, not {wanted.get(key)!r:.80}"
        for key in sorted({*stored, *wanted})
        if stored.get(key) != wanted.get(key)
    ]
    if changes:
        raise UserError(
            f"The study already has a {what} '{name}' with other settings: "
            f"{'; '.join(changes)}. {fix}"
        )


@lru_cache(maxsize=64)
def parse_task(declaration: str | None) -> Task:
    return QA if declaration is None else migrated(json.loads(declaration))


@cache
def _empty_study() -> bytes:
    """Copying it is ten times as quick as migrating through every format."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        migrate(connection)
        return connection.serialize()


class Database:
    """One connection. An older format is read through a migrated copy, until the first write."""

    def __init__(self, file: Path, *, create: bool = False, passing: bool = False) -> None:
        """A `passing` one is not at `file`, which only names it, and ends with its connection."""
        self._file, self._depth, self._open = file, 0, ExitStack()
        # With no log beside it, a file in a read-only folder opens only as an immutable one.
        frozen = not (os.access(file.parent, os.W_OK) or Path(f"{file}-wal").exists())
        address = f"{file.resolve().as_uri()}?immutable={frozen:d}"
        try:
            self._stored = self._connect("" if passing else address)
            if passing:
                with closing(sqlite3.connect(":memory:")) as empty:
                    empty.deserialize(_empty_study())
                    empty.backup(self._stored)
            version = stored_format(self._stored, file)
            if not version and not create:
                raise UserError(f"{file} is empty. Restore it from a copy, or import again.")
            if not version:
                migrate(self._stored)
            connection = self._stored
            if 0 < version < len(MIGRATIONS):
                connection = self._connect("")  # SQLite deletes a nameless one when it is closed.
                self._stored.backup(connection)
                migrate(connection)
            self._use(connection)
            self.uid: str = self.value("SELECT uid FROM study")
        except sqlite3.DatabaseError as error:
            self.close()
            raise explained(error, file) or UserError(
                f"{file} cannot be opened as a study ({error}). "
                "Check that its folder is writable, or restore the file from a copy."
            ) from error

    @property
    def task(self) -> Task:
        return parse_task(self.value("SELECT task FROM study"))

    def close(self) -> None:
        self._open.close()

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        return self._connection.execute(sql, parameters)

    def write(self, sql: str, rows: Iterable[Sequence[Any]]) -> int:
        """Run `sql` for each row, all or nothing, and return how many rows changed."""
        with self.transaction():
            return self._connection.executemany(sql, rows).rowcount

    def add(self, table: str, verb: str = "INSERT", **row: object) -> bool:
        """Write one row, and say whether that changed anything."""
        sql = f"{verb} INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return bool(self.write(sql, [[*row.values()]]))

    def insert(self, table: str, keys: dict[str, int], ids: Sequence[str], parts: Parts) -> int:
        """Give each answer a row with these `keys` unless it has one, and return how many got one.

        Python's sqlite3 is slow to bind None, so a part that holds nothing else is left out.
        """
        given = {name: part for name, part in parts.items() if {*part} != {None}}
        row = f"({', '.join([*map(str, keys.values()), '?', *'?' * len(given)])})"
        into = f"INSERT INTO {table} ({', '.join([*keys, 'answer', *given])})"
        with self.transaction():
            rows, added = list(zip(self._answer_keys(ids), *given.values(), strict=True)), 0
            for start in range(0, len(rows), _ROWS_PER_INSERT):
                some = rows[start : start + _ROWS_PER_INSERT]
                sql = f"{into} VALUES {', '.join([row] * len(some))} ON CONFLICT DO NOTHING"
                added += self.execute(sql, list(chain.from_iterable(some))).rowcount
        return added

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return None if row is None else row[0]

    def column(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """The values of a query that selects one column."""
        return [value for (value,) in self.execute(sql, parameters)]

    def table(self, sql: str, parameters: Sequence[Any] = ()) -> pd.DataFrame:
        cursor = self.execute(sql, parameters)
        columns = [column[0] for column in cursor.description]
        chunks = [
            pd.DataFrame.from_records(rows, columns=columns)
            for rows in iter(lambda: cursor.fetchmany(_ROWS_PER_FETCH), [])
        ]
        return pd.concat(chunks, ignore_index=True) if chunks else pd.DataFrame(columns=columns)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit everything inside, or nothing. An inner transaction is a savepoint."""
        outermost = self._depth == 0
        self._begin("BEGIN IMMEDIATE" if outermost else "SAVEPOINT inner")
        changes = self._connection.total_changes
        self._depth += 1
        try:
            yield
            if outermost and self._connection.total_changes != changes:
                self.execute("UPDATE study SET revision = revision + 1")
            self.execute("COMMIT" if outermost else "RELEASE inner")
        except BaseException:
            # SQLite has already rolled back after some errors, a full disk among them.
            if self._connection.in_transaction:
                self.execute("ROLLBACK" if outermost else "ROLLBACK TO inner")
                if not outermost:
                    self.execute("RELEASE inner")
            raise
        finally:
            self._depth -= 1

    @contextmanager
    def moment(self) -> Iterator[int]:
        """A transaction, and the next moment on the study's clock, for stamping what it stores.

        The clock moves only if something is stored.
        """
        with self.transaction():
            now, changes = self.value("SELECT clock + 1 FROM study"), self._connection.total_changes
            yield now
            if self._connection.total_changes != changes:
                self.execute("UPDATE study SET clock = max(clock, ?)", [now])

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo everything inside. A study of an older format is not migrated for it."""
        self._depth += 1
        try:
            self._begin("SAVEPOINT trial")
            yield
        finally:
            self._depth -= 1
            if self._connection.in_transaction:
                self.execute("ROLLBACK TO trial")
                self.execute("RELEASE trial")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Let several reads see one state of the study while other commands write."""
        self.execute("SAVEPOINT snapshot")
        try:
            yield
        finally:
            self.execute("RELEASE snapshot")

    def _answer_keys(self, ids: Sequence[str]) -> Sequence[int | None]:
        """The answers' keys. The newest answers, which an import asks about, need no search."""
        first = (self.value("SELECT max(key) FROM answer") or 0) - len(ids) + 1
        newest = "SELECT id FROM answer WHERE key >= ? ORDER BY key"
        if json.loads(self.value(f"SELECT json_group_array(id) FROM ({newest})", [first])) == ids:
            return range(first, first + len(ids))
        return [self.value(f"SELECT {ANSWER_KEY}", [each]) for each in ids]

    def _begin(self, sql: str) -> None:
        try:
            if self._connection is not self._stored and not self._depth:
                migrate(self._stored, keep_copy_of=self._file)
                self._use(self._stored)
            self.execute(sql)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                fault = explained(error, self._file)
                raise fault or UserError(f"Cannot write to {self._file}: {error}.") from error
            raise BusyError(
                f"The study in {self._file.parent} is busy: another command is writing to it. "
                "Run this again when that one has finished."
            ) from error

    def _use(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        # FULL makes a commit survive a power cut: labels cannot be recomputed.
        for pragma in ("foreign_keys = ON", "synchronous = FULL", "cache_size = -262144"):
            self.execute(f"PRAGMA {pragma}")

    def _connect(self, address: str) -> sqlite3.Connection:
        connection = sqlite3.connect(address, timeout=BUSY_SECONDS, isolation_level=None, uri=True)
        return self._open.enter_context(closing(connection))


class StudyPart:
    """The queries on one sort of record, such as `study.answers` or `study.labels`."""

    def __init__(self, database: Database) -> None:
        self._database = database
