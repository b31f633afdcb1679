"""Path patterns, with the meaning that they have in a `.gitignore`."""

from collections.abc import Callable, Iterable
from functools import cache


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether a workspace-relative path matches the patterns."""
    key = tuple(patterns)
    return bool(key) and _matcher(key)(path)


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(
        pattern.removeprefix(".") if pattern[:2] == "./" else pattern for pattern in patterns
    ).match_file
