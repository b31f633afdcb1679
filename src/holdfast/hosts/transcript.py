"""Looks at the end of a host's transcript for what its hooks do not carry."""

from __future__ import annotations

import json
import os
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from holdfast.hosts.session import Json

TAIL_BYTES = 1_000_000


def latest(payload: Json, word: str) -> Iterator[Json]:
    """The last records that hold the word, newest first."""
    try:
        with open(payload.get("transcript_path") or os.devnull, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - TAIL_BYTES))
            lines = file.read().split(b"\n")
    except FileNotFoundError:
        return
    for line in reversed(lines):
        if word.encode() in line:
            with suppress(ValueError):  # the first line is cut, and the last may be half written
                yield json.loads(line)
