"""One SQLite file of objects that are named by their SHA-256, behind a lock that dies with its holder."""

import fcntl
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from holdfast.base.errors import HoldfastError

VERSION = 1
BATCH_BYTES = 16_000_000

SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE objects (id BLOB NOT NULL UNIQUE, data BLOB);
CREATE INDEX unsaved ON objects (id) WHERE data IS NULL;
CREATE TABLE snapshots (tree BLOB, rules BLOB, PRIMARY KEY (tree, rules)) WITHOUT ROWID;
CREATE TABLE takes (at INTEGER PRIMARY KEY, tree BLOB, process INTEGER, thread INTEGER);
CREATE TABLE folders (path BLOB PRIMARY KEY, tree BLOB, record BLOB, checksum INTEGER);
CREATE TABLE journal (origin BLOB, target BLOB, paths TEXT);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Store:
    def __init__(self, folder: Path, workspace: Path) -> None:
        self.folder = folder
        self._workspace = workspace
        self._file = folder / "snapshots.db"
        self._threads = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._resets = 0
        self._pending = 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Have the store to oneself. What the block writes is committed at its end."""
        with self._threads:
            try:
                with self._file_lock(), self._transaction():
                    yield
            except (sqlite3.Error, zlib.error) as error:
                raise self.failure(str(error)) from error
            except OSError as error:
                place = os.fsdecode(error.filename or self.folder)
                raise HoldfastError(f"snapshots cannot use {place}: {error.strerror}. Fix that and retry.") from error

    def failure(self, cause: str) -> HoldfastError:
        return HoldfastError(
            f"the snapshot store {self.folder} failed: {cause}. If the disk is full, free some space. "
            "If the store is damaged, move it aside to start a new one, without the earlier checkpoints."
        )

    def sql(self, statement: str, *values: object) -> sqlite3.Cursor:
        assert self._connection, "the store is not locked"
        return self._connection.execute(statement, values)

    def value(self, query: str, *values: object) -> Any:
        row = self.sql(query, *values).fetchone()
        return row and row[0]

    def generation(self) -> tuple[int, int]:
        """Changes when what was read from the store earlier may no longer be true."""
        return self._resets, self.value("PRAGMA data_version")

    def put(self, data: bytes) -> bytes:
        name = sha256(data).digest()
        if not self.value("SELECT length(data) FROM objects WHERE id = ?", name):
            self.sql("INSERT OR REPLACE INTO objects VALUES (?, ?)", name, zlib.compress(data, 1))
            self._pending += len(data)
            if self._pending > BATCH_BYTES:  # bounds the log, and an interrupted first snapshot keeps its progress
                self.commit()
        return name

    def put_unsaved(self, name: bytes) -> None:
        self.sql("INSERT OR IGNORE INTO objects VALUES (?, NULL)", name)

    def is_unsaved(self, name: bytes) -> bool:
        return bool(self.value("SELECT 1 FROM objects WHERE id = ? AND data IS NULL", name))

    def get(self, name: bytes) -> bytes:
        packed = self.value("SELECT data FROM objects WHERE id = ?", name)
        if not isinstance(packed, bytes) or sha256(data := zlib.decompress(packed)).digest() != name:
            raise self.failure(f"object {name.hex()[:12]} is missing or damaged")
        return data

    def commit(self) -> None:
        self.sql("COMMIT")
        self.sql("BEGIN")
        self._pending = 0

    def flush(self) -> None:
        """Commit so that it outlasts a power cut, and empty the write-ahead log."""
        self.sql("COMMIT")
        self.sql("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        self.sql("BEGIN")

    def size(self) -> int:
        total = 0
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                total += os.stat(f"{self._file}{suffix}").st_size
        return total

    @contextmanager
    def closing(self) -> Iterator[None]:
        """Wait for other threads, and close. The next use opens the store again."""
        with self._threads:
            self._disconnect()
            yield

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
        if not self._connection:
            if self.folder.is_relative_to(self._workspace):
                self._workspace.stat()  # a workspace that is gone must not come back as an empty one
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not self._file.exists() or self._file.stat().st_ino != self._inode:
            self._disconnect()
            raise self.failure("it was removed or replaced while in use")
        lock = os.open(self.folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # closing is not enough while a forked child holds a copy
            os.close(lock)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            if not self._connection:
                self._connect()
            self.sql("BEGIN")
            yield
            self.sql("COMMIT")
        except BaseException:
            self._disconnect()
            raise

    def _connect(self) -> None:
        if not self._file.exists():
            self._file.touch(mode=0o600)
        self._inode = self._file.stat().st_ino
        self._connection = sqlite3.connect(self._file, timeout=60, isolation_level=None, check_same_thread=False)
        version = self.value("PRAGMA user_version")
        if version > VERSION:
            raise HoldfastError(f"the snapshot store {self.folder} was written by a newer Holdfast. Upgrade to use it.")
        self.sql("PRAGMA synchronous = NORMAL")
        self.sql("PRAGMA journal_size_limit = 4000000").fetchall()
        if not version:
            self._connection.executescript(SCHEMA)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
        self._resets += 1
