"""Reads the user's git repository. Nothing here writes to it."""

import os
import subprocess
from pathlib import Path

from holdfast.base.errors import UsageError


def position(root: Path) -> tuple[str | None, str | None]:
    """The current branch and commit, where there are any."""
    if not (root / ".git").exists():
        return None, None
    return _line(_git(root, "symbolic-ref", "-q", "--short", "HEAD")), resolve(root, "HEAD")


def resolve(root: Path, name: str) -> str | None:
    return _line(_git(root, "rev-parse", "-q", "--verify", name))


def branch_of(task: str) -> str:
    """The branch for a task's verified result."""
    return f"holdfast/{task}"


def result_of(root: Path, task: str) -> str | None:
    """The commit on that branch, if there is one."""
    return resolve(root, f"refs/heads/{branch_of(task)}") if (root / ".git").exists() else None


def checked_out(root: Path, old: str, new: str) -> set[str]:
    """The files that git replaced as HEAD moved: those that differ, after a checkout or a pull; none after a commit."""
    if (_git(root, "reflog", "-1", "--format=%gs") or b"").startswith(b"commit"):
        return set()
    return set(os.fsdecode(_git(root, "diff-tree", "-r", "--name-only", "-z", old, new) or b"").split("\0")) - {""}


def fork_point(root: Path, ref: str) -> str:
    """The commit at which HEAD left `ref`."""
    if commit := _line(_git(root, "merge-base", "--end-of-options", ref, "HEAD")):
        return commit
    raise UsageError(
        f"git finds no commit that {ref!r} and HEAD share. Check the name; in CI, fetch the whole history."
    )


def changed_since(root: Path, commit: str) -> list[str]:
    """The files that differ from the commit, committed or not."""
    tracked = _git(root, "diff-index", "--name-only", "--no-renames", "--ignore-submodules", "-z", commit)
    untracked = _git(root, "ls-files", "--others", "--exclude-standard", "-z")
    if tracked is None or untracked is None:
        raise UsageError(f"git cannot compare the files with {commit[:12]}. See what `git status` says.")
    return sorted(set(os.fsdecode(tracked + untracked).split("\0")) - {""})


def read(root: Path, commit: str, path: str) -> bytes | None:
    return _git(root, "cat-file", "blob", f"{commit}:{path}")


def _line(output: bytes | None) -> str | None:
    return output.decode(errors="replace").strip() if output else None


def _git(root: Path, *arguments: str) -> bytes | None:
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    done = subprocess.run(command, cwd=root, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    return done.stdout if done.returncode == 0 else None
