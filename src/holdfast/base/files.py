"""Writing a file so that a crash leaves the old content or the new, and reading it back."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from holdfast.base.errors import Damaged, HoldfastError


def is_leftover(name: str) -> bool:
    """Whether this is the name of a temporary file, which stays behind if the process is killed as it writes."""
    return bool(re.fullmatch(r"\.holdfast-[0-9a-f]{12}\.tmp", name))


def read_record(path: Path, version: int, advice: str = "Run `holdfast doctor --repair`.") -> dict[str, Any]:
    """A JSON file of Holdfast's own, in this format version or an earlier one. `advice` is for a damaged one."""
    with suppress(ValueError, KeyError, TypeError):
        record: dict[str, Any] = json.loads(path.read_bytes())
        if record["version"] > version:
            raise HoldfastError(f"{path} was written by a newer Holdfast. Upgrade this one.")
        return record
    raise Damaged(f"{path} is damaged. {advice}")


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """An existing file keeps its mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".holdfast-{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
        if path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
