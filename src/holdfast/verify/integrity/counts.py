"""Compare how many tests a check ran with how many it ran at the start."""

from holdfast.ledger.values import Counts, Finding


def compare_counts(check: str, before: Counts | None, after: Counts | None) -> tuple[Finding, ...]:
    """For a check that now passes. A baseline that died while collecting counts its errors as failures."""
    found = _shortfall(before if before and not before.only_when_red else Counts(), after)
    return (Finding(found[0], "", f"the check `{check}` passes, but {found[1]}"),) if found else ()


def _shortfall(before: Counts, after: Counts | None) -> tuple[str, str] | None:
    ran = before.passed + before.failed
    if after and after.failed:
        return "masked_failures", "its runner reports failed tests; something hides the exit code"
    if after is None:
        return ("no_tests", "its runner no longer reports any tests; something ends it early") if ran else None
    runs = after.passed + after.failed
    if not runs:
        return "no_tests", "it ran no tests"
    # Where nothing passed, collection may have died: its errors are no measure of how many tests there are.
    if runs < ran and before.passed:
        return "fewer_tests", f"it ran {runs} tests, and {ran} at the start"
    # Tests that appear once a module can be imported or compiled may bring skips that were always there.
    uncovered = not ran or (before.failed and runs >= ran)
    if after.skipped > before.skipped and not uncovered:
        return "more_skipped", f"it skipped {after.skipped} tests, and {before.skipped} at the start"
    return None
