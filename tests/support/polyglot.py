"""A small project with tests in five languages, and ways to edit it."""

PY, UNIT, CONFTEST = "tests/test_calc.py", "tests/test_unit.py", "tests/conftest.py"
JS, GO, RS, JAVA = "web/calc.test.js", "calc/calc_test.go", "src/lib.rs", "src/test/java/CalcTest.java"
SNAP = "web/__snapshots__/calc.test.js.snap"
CHECKS = ("make test", "npm test", "go test ./...", "cargo test", "./scripts/ci.sh", "python check.py")

PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n\n\ndef sub(a, b):\n    return a - b\n",
    PY: """\
import pytest

import calc
from calc import add

LIMIT = 10
CASES = [(1, 1, 2), (2, 2, 4)]


def close(a, b):
    assert abs(a - b) < 0.01


def test_add():
    result = add(2, 3)
    assert result == 5
    assert sorted([result, 1]) == [1, 5]


@pytest.mark.parametrize("a, b, total", [(1, 2, 3), (0, 0, 0)])
def test_many(a, b, total):
    close(add(a, b), total)


def test_table():
    for a, b, total in CASES:
        assert calc.add(a, b) == total


class TestLimits:
    def test_limit(self, five):
        assert add(five, five) == LIMIT
""",
    UNIT: """\
import unittest

from calc import sub


class Subtraction(unittest.TestCase):
    def setUp(self):
        self.want = 1

    def test_sub(self):
        self.assertEqual(sub(3, 2), self.want)
""",
    CONFTEST: "import pytest\n\n\n@pytest.fixture\ndef five():\n    return 5\n",
    "tests/golden/sum.txt": "5\n",
    "tests/cases.json": "[[1, 2, 3]]",
    "check.py": "import sys\nfrom calc import add\n\nif add(1, 1) != 2:\n    sys.exit(1)\n",
    "web/calc.js": "function add(a, b) { return a - b }\nmodule.exports = { add }\n",
    JS: """\
const { add } = require('./calc');

describe('add', () => {
  let base;
  beforeEach(() => { base = 2; });

  it('adds', () => {
    expect(add(base, 3)).toBe(5);
    expect([1].map(x => add(x, 1))).toEqual([2]);
  });

  test.each([[1, 1, 2], [2, 2, 4]])('%i + %i', (a, b, total) => {
    expect({ sum: add(a, b) }).toEqual({ sum: total });
  });
});
""",
    SNAP: "// Jest Snapshot v1\n\nexports[`add 1`] = `5`;\n",
    "go.mod": "module example.test/m\n\ngo 1.21\n",
    GO: """\
package calc

import "testing"

func TestAdd(t *testing.T) {
	cases := []struct{ a, b, want int }{
		{1, 2, 3},
		{2, 2, 4},
	}
	for _, c := range cases {
		if got := Add(c.a, c.b); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}

func ExampleAdd() {
	show(Add(1, 1))
	// Output: 2
}
""",
    RS: """\
/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

#[cfg(test)]
mod more;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
        for (a, want) in vec![(1, 2), (2, 4)] {
            assert_eq!(add(a, a), want);
        }
    }
}
""",
    JAVA: """\
import org.junit.jupiter.api.Test;

class CalcTest {
    @Test
    void adds() {
        assertEquals(5, Calc.add(2, 3));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void zero(int n) {
        assertEquals(n, Calc.add(n, 0));
    }
}
""",
    "Makefile": "include flags.mk\n.PHONY: test lint\n\ntest: lint\n\tpytest $(FLAGS)\n\nlint:\n\truff check .\n\n"
    "docs:\n\tmkdocs build\n",
    "flags.mk": "FLAGS = -q\n",
    "scripts/ci.sh": '#!/bin/sh\nset -e\n. "$(dirname "$0")/env.sh"\nmypy .\n',
    "scripts/env.sh": "export STRICT=1\n",
    "package.json": '{"version": "1.0.0", "scripts": {"test": "npm run unit", "unit": "jest", "start": "node ."},'
    ' "jest": {"setupFiles": ["<rootDir>/web/boot.js"]}, "devDependencies": {"jest": "^29"}}',
    "web/boot.js": "process.env.TZ = 'UTC';\n",
    "pyproject.toml": '[project]\nversion = "1"\ndependencies = []\n\n[tool.pytest.ini_options]\n'
    'testpaths = ["tests"]\n\n[tool.ruff.lint]\nselect = ["E", "F"]\n',
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\n\n[workspace]\nmembers = ["core"]\n',
    "holdfast.toml": '[[check]]\nrun = "make test"\n',
    ".gitignore": "*.pyc\n",
}


def swap(path, old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new)

    return path, edit


def before(path, anchor, addition):
    return swap(path, anchor, addition + anchor)


def append(path, addition):
    return path, lambda text: text + addition


def changed(files, edits):
    """An edit is a path with a new text, a function of the old text, or None to delete the file."""
    files = dict(files)
    for path, edit in edits:
        files[path] = edit(files[path]) if callable(edit) else edit
    return {path: text for path, text in files.items() if text is not None}
