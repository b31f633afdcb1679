"""Writing a file so that a crash leaves the old content or the new."""

import os
import re
import shutil
from pathlib import Path


def is_leftover(name: str) -> bool:
    """Whether this is the name of a temporary file, which stays behind if the process is killed as it writes."""
    return bool(re.fullmatch(r"\.holdfast-[0-9a-f]{12}\.tmp", name))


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
