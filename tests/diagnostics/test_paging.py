import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdfast.base.errors import UsageError
from holdfast.diagnostics import page, stream
from support.output import filler


def show(text, **options):
    return page(io.BytesIO(text.encode()), **options)


def test_a_range_is_numbered_and_has_no_colour():
    assert show("a\r\n\x1b[1mb\x1b[0m\r\nc\fd\r\ne\r\n", start=2, end=3) == "2: b\n3: c\fd\n[more from line 4 of 4]"
    assert show("a\nb", start=2) == "2: b\n[end of output: 2 lines]"
    assert show("a\nb", start=9) == "[end of output: 2 lines]"


@pytest.mark.parametrize("pattern", [None, r"7\b"])
def test_following_the_marks_reaches_each_line_once(pattern, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 1000)
    log, seen, start = filler(300), [], 1
    while start:
        *lines, mark = show(log, start=start, pattern=pattern, max_chars=300).split("\n")
        seen += lines
        start = int(more[1]) if (more := re.search(r"from line (\d+)", mark)) else None
    assert seen == [f"{n}: {line}" for n, line in enumerate(log.splitlines(), 1) if re.search(pattern or "", line)]


def test_a_pattern_reaches_into_a_long_line():
    log = "x" * 2_000_000 + "needle" + "y" * 9000 + "\nlast"
    assert "xneedley" in show(log, pattern="needle")
    assert show(log).endswith("a pattern shows any part]\n[more from line 2 of 2]")
    assert show(log, pattern="thread") == "[no match in lines 1-2 of 2]"


@pytest.mark.parametrize("options", [{"pattern": "("}, {"start": 0}, {"start": 5, "end": 2}])
def test_bad_requests_are_refused(options):
    with pytest.raises(UsageError):
        show("a\n", **options)


@given(st.binary(max_size=600), st.integers(1, 4), st.integers(0, 300), st.sampled_from([None, "a|0"]))
def test_the_limit_holds(raw, start, max_chars, pattern):
    assert len(page(io.BytesIO(raw), start=start, pattern=pattern, max_chars=max_chars)) <= max_chars
