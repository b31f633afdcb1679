"""Keeps a long task's folded state on disk, so that a fresh process need not fold it all again."""

import os
import pickle
import zlib
from contextlib import suppress
from pathlib import Path

from holdfast.base.files import write_atomically
from holdfast.ledger.fold import apply, fold
from holdfast.ledger.state import State
from holdfast.ledger.store import Ledger

SAVE_AFTER = 200  # events folded beyond the cache


def load_state(ledger: Ledger, task: str) -> State | None:
    """The cache is no stored format: any other code or ledger, and any fault in it, means folding afresh."""
    first = next(ledger.entries(task), None)
    if first is None:
        return None
    file = ledger.path.with_name("folds") / f"{first.seq}.pickle"
    code = Path(__file__).parent
    key = (
        first.at,
        *(os.stat(source).st_mtime_ns for source in (*sorted(code.rglob("*.py")), code.parent / "config/settings.py")),
    )
    state = _read(file, key) or fold([first])
    if state is None:
        return None
    folded = 0
    for folded, entry in enumerate(ledger.entries(task, state.seq), 1):  # noqa: B007
        apply(state, entry)
    if folded >= SAVE_AFTER:
        with suppress(OSError):
            packed = pickle.dumps(state)
            write_atomically(file, pickle.dumps((key, zlib.crc32(packed))) + packed)
    return state


def _read(file: Path, key: object) -> State | None:
    with suppress(Exception), file.open("rb") as stream:
        if pickle.load(stream) == (key, zlib.crc32(packed := stream.read())):
            state: State = pickle.loads(packed)
            return state
    return None
