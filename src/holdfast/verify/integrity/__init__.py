"""Find the ways in which a change weakens the tests, or what decides a check."""

from collections.abc import Callable, Sequence

from holdfast.config.settings import Check
from holdfast.ledger.values import Finding
from holdfast.verify.integrity.counts import compare_counts
from holdfast.verify.integrity.paths import is_test_code
from holdfast.workspace.change import FileChange

__all__ = ["compare_counts", "inspect"]


def inspect(
    changes: Sequence[FileChange], checks: Sequence[Check], read_start: Callable[[str], bytes | None]
) -> tuple[Finding, ...]:
    """`changes` is the whole diff since the task's start, and `read_start` gives any file as it was then."""
    deleted = [change.path for change in changes if change.after is None and is_test_code(change.path)]
    return tuple(Finding("test_deleted", path, "this test file was deleted") for path in deleted)
