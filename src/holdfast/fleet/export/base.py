"""The file contents that a git commit holds, which an export need not carry."""

import hashlib
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from holdfast.base.errors import HoldfastError
from holdfast.fleet.export.archive import MAX_PART_BYTES

_GIT = ("git", "--no-optional-locks", "--no-replace-objects")


class Blob(NamedTuple):
    id: bytes  # git's
    size: int


def commit_of(root: Path, ref: str) -> str | None:
    command = [*_GIT, "rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False).stdout.strip() or None


@lru_cache(maxsize=2)
def blobs(root: Path, commit: str) -> Mapping[bytes, Blob]:
    """By the SHA-256 of their content."""
    listed = subprocess.run([*_GIT, "ls-tree", "-rlz", commit], cwd=root, capture_output=True, check=False)
    if listed.returncode:
        raise _unreadable(root)
    rows = (line.partition(b"\t")[0].split() for line in listed.stdout.split(b"\0") if line)
    found = list({Blob(id, int(size)) for _, _, id, size in rows if size.isdigit() and int(size) <= MAX_PART_BYTES})
    return {hashlib.sha256(data).digest(): blob for blob, data in zip(found, read(root, found), strict=True)}


def read(root: Path, wanted: Iterable[Blob]) -> Iterator[bytes]:
    pipe = subprocess.PIPE
    with subprocess.Popen([*_GIT, "cat-file", "--batch"], cwd=root, stdin=pipe, stdout=pipe) as git:
        assert git.stdin and git.stdout
        for blob in wanted:
            git.stdin.write(blob.id + b"\n")
            git.stdin.flush()
            if git.stdout.readline() != b"%b blob %d\n" % blob:
                raise _unreadable(root)
            yield git.stdout.read(blob.size + 1)[:-1]


def _unreadable(root: Path) -> HoldfastError:
    return HoldfastError(f"git cannot read the files of a commit in {root}. See what `git fsck` says.")
