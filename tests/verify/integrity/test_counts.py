import pytest

from holdfast.ledger.values import Counts
from holdfast.verify.integrity import compare_counts


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        (Counts(4985, 7), Counts(4966), ["fewer_tests"]),
        (Counts(4), Counts(4, skipped=1), ["more_skipped"]),
        (Counts(failed=2), Counts(1, skipped=1), ["more_skipped"]),
        (Counts(3, 1), Counts(skipped=4), ["no_tests"]),
        (None, Counts(), ["no_tests"]),
        (Counts(3, 1), None, ["no_tests"]),
        (Counts(3, 1, 2), Counts(4, 0, 2), []),
        (Counts(3, 0, 1), Counts(9), []),
        (None, None, []),
        (Counts(3, 1), Counts(3, 1), ["masked_failures"]),
        # A runner that counts only when a test fails: alone, beside another runner, and with its tests gone.
        (Counts(failed=2, only_when_red=True), None, []),
        (Counts(5, 2, only_when_red=True), Counts(5), []),
        (Counts(failed=2, only_when_red=True), Counts(), ["no_tests"]),
        # The baseline died at collection or compilation.
        (Counts(failed=1), Counts(1, skipped=3), []),
        (Counts(failed=3), Counts(2), []),
        (Counts(5, 1), Counts(20, skipped=2), []),
        (None, Counts(5, skipped=2), []),
    ],
)
def test_counts(before, after, kinds):
    assert [finding.kind for finding in compare_counts("tests", before, after)] == kinds
