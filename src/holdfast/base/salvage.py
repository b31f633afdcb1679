"""Reading what is left of a damaged SQLite file into a new one."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from holdfast.base.database import Database
from holdfast.base.errors import Damaged
from holdfast.base.files import locked

Row = tuple[Any, ...]
Rows = Callable[[str], Iterator[Row | None]]  # a table's rows in order, with None wherever some are lost

_LAST_ROW = 2**62
_PAGE_BYTES = 4096


def damage_in(file: Database, examine: Callable[[sqlite3.Connection], str | None]) -> str | None:
    """What SQLite finds wrong on any page, else what `examine` does. A newer store is an error, not damage."""
    if not file.was_made:
        return None
    try:
        with file.explained(), closing(file.look()) as db:
            found = str(db.execute("PRAGMA integrity_check(1)").fetchone()[0])
            return examine(db) if found == "ok" else found.splitlines()[-1]
    except Damaged as error:
        return error.cause


def rebuild(file: Database, fill: Callable[[Rows, sqlite3.Connection], None]) -> Path | None:
    """Put a new store, which `fill` has filled, in the file's place. Returns the folder that keeps the old, if any."""
    with file.explained(), locked(file.lock), tempfile.TemporaryDirectory(dir=file.path.parent) as scratch:
        new, copy = Path(scratch, "new"), Path(scratch, "old")
        new.touch(mode=0o600)
        with closing(file.create(new.as_uri())) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            with closing(_open_copy(file, copy, new)) as old:
                db.execute("BEGIN")
                fill(partial(_rows, old), db)
                db.execute("COMMIT")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()  # closing would hide that the disk is full
        kept = _set_aside(file)
        new.rename(file.path)
    return kept


def _set_aside(file: Database) -> Path | None:
    if not (parts := [part for part in map(file.beside, ("", "-wal", "-shm")) if part.exists()]):
        return None
    kept = Path(tempfile.mkdtemp(prefix=f"damaged-{time.strftime('%Y%m%d')}-", dir=file.path.parent))
    for part in parts:
        part.rename(kept / part.name)
    return kept


def copy_rows(rows: Rows, db: sqlite3.Connection, table: str) -> None:
    for row in filter(None, rows(table)):
        insert(db, table, row)


def insert(db: sqlite3.Connection, table: str, row: Row) -> None:
    with suppress(sqlite3.IntegrityError):
        db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _open_copy(file: Database, copy: Path, empty: Path) -> sqlite3.Connection:
    """Without its first page, which lists the tables, a copy gets that of an empty store: most lie where they did."""
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(file.beside(suffix), f"{copy}{suffix}")
    db = _open_leniently(copy)
    with suppress(sqlite3.Error):
        if db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return db
    db.close()
    with open(os.open(copy, os.O_RDWR | os.O_CREAT), "r+b") as pages:
        first = bytearray(empty.read_bytes()[:_PAGE_BYTES])
        first[28:32] = bytes(4)  # the count of pages, which SQLite then takes from the file's size
        pages.write(first)
    return _open_leniently(copy)


def _open_leniently(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None)
    with suppress(sqlite3.Error):
        db.execute("PRAGMA writable_schema = ON")  # else a file that was cut short is refused whole
        db.execute("PRAGMA cell_size_check = ON")
    return db


def _rows(db: sqlite3.Connection, table: str) -> Iterator[Row | None]:
    try:
        db.execute(f"SELECT rowid FROM {table} LIMIT 0")
    except sqlite3.Error:
        with suppress(sqlite3.Error):
            yield from db.execute(f"SELECT * FROM {table}")
        return
    following = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
    after, misses = 0, 0
    while after < _LAST_ROW:
        try:
            row = db.execute(following, (after,)).fetchone()
        except sqlite3.Error:
            misses += 1
            after += 1 if misses < 5000 else misses**2 + after // 100  # it must end where nothing more can be read
            yield None
            continue
        if not row or row[0] <= after:
            return
        after, misses = row[0], 0
        yield row[1:]
