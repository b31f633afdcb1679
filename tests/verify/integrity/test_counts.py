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
        # The baseline died at collection or compilation.
        (Counts(failed=1), Counts(1, skipped=3), []),
        (Counts(failed=3), Counts(2), []),
        (Counts(5, 1), Counts(20, skipped=2), []),
        (None, Counts(5, skipped=2), []),
    ],
)
def test_counts(before, after, kinds):
    assert [finding.kind for finding in compare_counts("tests", before, after)] == kinds


def test_go_test_names_no_test_that_passes_unless_asked():
    assert compare_counts("go test ./...", Counts(failed=1), None) == ()
    assert compare_counts("go test -v ./...", Counts(failed=1), None)
