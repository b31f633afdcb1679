"""Tells a folder from another at the same path, and knows it again at a new one."""

import os
import struct
import sys
from pathlib import Path

_CURRENT_FOLDER, _BIRTH = -100, 0x800  # AT_FDCWD, STATX_BTIME


def birth_of(folder: Path) -> int:
    """When it was made, in nanoseconds; 0 where the file system does not say. A rename keeps it.

    The inode number alone will not do: a new folder often gets that of one just deleted.
    """
    if sys.platform != "linux":
        return int(getattr(folder.stat(), "st_birthtime", 0) * 10**9)
    import ctypes

    found, statx = ctypes.create_string_buffer(256), getattr(ctypes.CDLL(None), "statx", None)
    if not statx or statx(_CURRENT_FOLDER, os.fsencode(folder), 0, _BIRTH, found):
        return 0
    filled, seconds, nanoseconds = struct.unpack_from("=I76xqI", found)
    return int(seconds * 10**9 + nanoseconds) if filled & _BIRTH else 0


def identity_of(folder: Path) -> tuple[int, int] | None:
    return (folder.stat().st_ino, birth_of(folder)) if folder.is_dir() else None
