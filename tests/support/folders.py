"""Building folders on disk, and reading them back without the code under test."""

import os
import stat
import subprocess
from pathlib import Path


def put(root, files):
    """Write `{path: text or bytes}`. A path that ends with `/` is a folder, and a `Path` value is a link's target."""
    for name, content in files.items():
        path = root / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        elif not name.endswith("/"):
            path.write_bytes(os.fsencode(content))


def picture(root, skip=(".git",), times=False):
    """Every path below the root with its mode and its bytes."""
    found = {}
    for path in root.iterdir():
        if path.name not in skip:
            info = path.lstat()
            content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            found[path.name] = (info.st_mode, content, info.st_mtime_ns if times else None)
            if stat.S_ISDIR(info.st_mode):
                found |= {f"{path.name}/{name}": value for name, value in picture(path, skip, times).items()}
    return found


def run_git(folder, *arguments, data=None):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, input=data, check=True, capture_output=True).stdout


def make_repository(folder, commit=True):
    run_git(folder, "init", "-q", "--template=")
    if commit:
        run_git(folder, "add", "-A")
        run_git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
