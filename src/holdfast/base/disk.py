"""What to tell a person when the disk is at fault."""

import errno
import os
from pathlib import Path

from holdfast.base.errors import HoldfastError

LEAST_FREE_BYTES = 1_000_000
FREE_SPACE = "Free some space, then run the command again; `holdfast resume` goes on with a task."
MAKE_WRITABLE = "Make it writable, or run this command outside the sandbox that protects it."


def is_full(folder: Path) -> bool:
    """A file system that reports no size is taken to have room."""
    found = os.statvfs(folder)
    free = found.f_bavail if os.geteuid() else found.f_bfree
    return found.f_blocks > 0 and free * found.f_frsize < LEAST_FREE_BYTES


def full(folder: Path) -> HoldfastError:
    return HoldfastError(f"The disk that holds {folder} is full. {FREE_SPACE}")


def is_out_of_space(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def explain(error: Exception) -> str:
    """An error of the system's with its next step; any other as it is."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    if error.errno == errno.ENOENT and error.filename in ("git", b"git"):
        return "git is not on the PATH, and Holdfast needs it. Install git, then run the command again."
    place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes | Path) else ""
    advice = MAKE_WRITABLE if error.errno == errno.EROFS else "Fix that, then run the command again."
    return f"{place}{error.strerror}. {FREE_SPACE if is_out_of_space(error) else advice}"
