import pytest

from holdfast.base.globs import matches


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("gen/**", "gen/a/b.py", "src/gen.py"),
        ("*.{json,yml}", "conf/a.yml", "a.yaml"),
        ("./Makefile", "Makefile", "docs/Makefile"),
        ("{name}/*", "{name}/a", "name/a"),
    ],
)
def test_a_pattern_means_what_its_writer_expects(pattern, inside, outside):
    assert (matches(inside, [pattern]), matches(outside, [pattern])) == (True, False)
