"""The example repository, the change that solves its task, and the two forms of the run."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from holdfast.base.errors import UsageError

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/marathon"
REPOSITORY = EXAMPLE / "repository"
SCHEMA, INVOICES = "db/schema.sql", "services/billing/invoices.ts"
PROGRAMS = ("git", "go", "node", "sqlite3", "tsc")
GO_LIBRARY = ("encoding/json", "net/http/httptest", "os/exec", "testing/internal/testdeps")


@dataclass(frozen=True)
class Form:
    """`files` are those left to change; the rest of the solution is in place at the start."""

    files: tuple[str, ...]
    budget: int  # Holdfast's ceiling
    threshold: int  # where the baseline compacts
    other_thresholds: tuple[int, ...]
    more_suites: tuple[str, ...] = ()  # counted beside those of its files

    @property
    def suites(self) -> list[str]:
        return [*filter(None, map(suite_of, self.files)), *self.more_suites]


def _read_solution() -> dict[str, list[tuple[str, str]]]:
    patch = Path(__file__).with_name("solution.patch").read_text()
    _, *parts = re.split(r"^--- a/.*\n\+\+\+ b/(.*)\n", patch, flags=re.MULTILINE)
    return {
        path: [(_side(hunk, "-"), _side(hunk, "+")) for hunk in re.split(r"^@@.*\n", text, flags=re.MULTILINE)[1:]]
        for path, text in zip(parts[::2], parts[1::2], strict=True)
    }


def _side(hunk: str, sign: str) -> str:
    return "".join(line[1:] for line in hunk.splitlines(keepends=True) if line[0] in (" ", sign))


SOLUTION = _read_solution()  # by file, the old and new text of each hunk
FULL = Form(tuple(SOLUTION), 48_000, 155_000, (16_000, 24_000, 32_000, 48_000), ("e2e/services.test.ts",))
# Its limits are small so that so short a run has a rebuild and a compaction.
CI = Form((SCHEMA, "services/sessions/store/store.go", INVOICES), 12_000, 8000, (12_000,))


def solved(path: str) -> str:
    text = (REPOSITORY / path).read_text()
    for old, new in SOLUTION[path]:
        assert text.count(old) == 1, f"solution.patch no longer fits {path}"
        text = text.replace(old, new)
    return text


def test_of(path: str) -> str | None:
    stem, _, suffix = path.rpartition(".")
    test = f"{stem}_test.go" if suffix == "go" else f"{stem}.test.ts"
    return test if (REPOSITORY / test).exists() else None


def suite_of(path: str) -> str | None:
    test = test_of(path)
    return os.path.dirname(path) if test and path.endswith(".go") else test


def lay_out(form: Form, root: Path) -> Path:
    shutil.copytree(REPOSITORY, root, ignore=shutil.ignore_patterns("build", "node_modules"))
    for path in SOLUTION.keys() - form.files:
        (root / path).write_text(solved(path))
    commit = ["-c", "user.name=Turnstile", "-c", "user.email=dev@example.org", "commit", "-qm", "Describe v2 in tests"]
    for arguments in (["init", "-q"], ["add", "-A"], commit):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    return root


def restore_tests(root: Path) -> None:
    """So that suites are counted as they were given, whatever a model did to them."""
    for pattern in ("**/*_test.go", "**/*.test.ts", "**/testdata/*", "**/testing/*", "**/sqlitetest/*", "scripts/test"):
        for given in REPOSITORY.glob(pattern):
            copy = root / given.relative_to(REPOSITORY)
            if copy.resolve().is_relative_to(root) and not (copy.is_file() and copy.read_bytes() == given.read_bytes()):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(given, copy)


def search_path() -> str:
    return os.pathsep.join([os.environ["PATH"], f"{sys.prefix}/toolchains/node_modules/.bin"])


def missing_programs() -> list[str]:
    return [name for name in PROGRAMS if not shutil.which(name, path=search_path())]


def prepare_toolchain() -> None:
    """Go's library is compiled beforehand, so that the arm that runs first does not pay for it."""
    if missing := missing_programs():
        raise UsageError(f"Not installed: {', '.join(missing)}. docs/marathon.md says what the marathon needs.")
    os.environ.update(PATH=search_path(), CGO_ENABLED="0", GOFLAGS="-vet=off -buildvcs=false -ldflags=-w")
    subprocess.run(["go", "build", *GO_LIBRARY], cwd=REPOSITORY, check=True)
