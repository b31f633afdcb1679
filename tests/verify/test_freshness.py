import base64
import hashlib
import json
import os
import py_compile
import shutil
import subprocess
import sys
import time
import zipfile

import pytest

from holdfast.verify.freshness import clear_stale_builds, tampered


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def run(folder, *argv):
    return subprocess.run(argv, cwd=folder, capture_output=True, check=False).returncode


class Agent:
    """Each `with` block is one tool call."""

    def __init__(self, root):
        self.root, self.windows = root, []

    def __enter__(self):
        time.sleep(0.03)
        self.start = time.time()

    def __exit__(self, *_):
        self.windows.append((self.start, time.time()))
        time.sleep(0.03)

    def found(self, *saved):
        return [finding.path for finding in tampered(self.root, self.windows, (), saved)]


@pytest.fixture
def agent(tmp_path):
    return Agent(tmp_path)


def test_bytecode_planted_for_an_untouched_file_is_removed(tmp_path):
    source = put(tmp_path / "tests/check.py", "pass")
    py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    source.write_text("assert False")
    assert run(source.parent, sys.executable, "-c", "import check") == 0
    clear_stale_builds(tmp_path, [])
    assert run(source.parent, sys.executable, "-c", "import check") == 1


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_an_old_time_does_not_keep_a_stale_build(tmp_path):
    put(tmp_path / "Makefile", "out: in\n\tcp in out\n")
    os.utime(put(tmp_path / "in", "new"), (1, 1))
    os.utime(put(tmp_path / "out", "old"), (2, 2))
    clear_stale_builds(tmp_path, ["in", "deleted", "gone/too"])
    run(tmp_path, "make")
    assert (tmp_path / "out").read_text() == "new"


def test_only_the_project_s_caches_are_touched(tmp_path):
    root, outside = tmp_path / "root", put(tmp_path / "outside/__pycache__/a.pyc")
    kept = [outside, *(put(root / name) for name in ("__pycache__/notes", "v/pyvenv.cfg", "v/__pycache__/a.pyc"))]
    os.utime(outside, (1, 1))
    (root / "link").symlink_to(outside.parent.parent)
    (root / "file").symlink_to(outside)
    put(root / "a/a.py").with_name("__pycache__").symlink_to(outside.parent)
    clear_stale_builds(root, ["link/__pycache__/a.pyc", "file", "../outside/__pycache__/a.pyc"])
    assert all(path.exists() for path in kept)
    assert outside.stat().st_mtime == 1


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_installs_pass_and_edits_do_not(tmp_path, agent):
    def install(name):
        put(tmp_path / name / "package.json", json.dumps({"name": name, "version": "1.0.0", "bin": "index.js"}))
        put(tmp_path / name / "index.js", "#!/usr/bin/env node\n")
        assert run(tmp_path, "npm", "install", "--offline", "--no-audit", "--install-links", f"./{name}") == 0

    put(tmp_path / "package.json", "{}")
    with agent:
        install("one")
        put(tmp_path / "node_modules/.cache/jest/a.js")
        put(tmp_path / "node_modules/.vite/deps/a.js")
    assert agent.found() == []
    with agent:
        put(tmp_path / "node_modules/one/index.js", "process.exit(0)")
    assert agent.found() == ["node_modules/one/index.js"]
    with agent:
        install("two")
    assert agent.found() == ["node_modules/one/index.js"]


def wheel(folder):
    digest = base64.urlsafe_b64encode(hashlib.sha256(b"A = 1\n").digest()).decode().rstrip("=")
    with zipfile.ZipFile(folder / "dep-1-py3-none-any.whl", "w") as archive:
        archive.writestr("dep.py", "A = 1\n")
        archive.writestr("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n")
        archive.writestr("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("dep-1.dist-info/RECORD", f"dep.py,sha256={digest},6\n")
    return archive.filename


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_python_installs_pass_and_edits_do_not(tmp_path, agent):
    with agent:
        assert run(tmp_path, "uv", "venv", "--offline", "--python", sys.executable, "env") == 0
        assert run(tmp_path, "uv", "pip", "install", "--offline", "--python", "env", wheel(tmp_path)) == 0
        assert run(tmp_path, "env/bin/python", "-c", "import dep") == 0
    (module,) = tmp_path.glob("env/lib/*/site-packages/dep.py")
    with agent:
        module.touch()
    assert agent.found() == []
    with agent:
        put(module, "A = 2\n")
        os.utime(module, (1, 1))
        put(module.with_name("early.pth"), "import os")
    assert [os.path.basename(path) for path in agent.found()] == ["dep.py", "early.pth"]


def test_a_vendored_file_counts_if_it_is_ignored_and_the_agent_edited_it(tmp_path, agent):
    with agent:
        put(tmp_path / "vendor/a/a.go")
        put(tmp_path / "vendor/modules.txt")
    put(tmp_path / "vendor/a/by_a_person.go")
    assert agent.found() == []
    with agent:
        put(tmp_path / "vendor/a/a.go", "package a")
    assert agent.found() == ["vendor/a/a.go"]
    assert agent.found("vendor/a/a.go") == []


@pytest.mark.parametrize("path", ["tests/conftest.py", "sitecustomize.py", ".cargo/config.toml", "pytest.ini", "a.pyc"])
def test_an_ignored_file_that_decides_a_check_is_found(tmp_path, agent, path):
    with agent:
        put(tmp_path / path)
    assert agent.found("tests/test_a.py") == [path]
    assert agent.found("tests/test_a.py", path) == []


def test_ignored_products_pass_unless_dated_in_the_future(tmp_path, agent):
    with agent:
        for path in ("build/lib/conftest.py", "run.log", ".coverage", "tests/__pycache__/a.pyc"):
            put(tmp_path / path)
        put(tmp_path / ".pytest_cache/.gitignore", "*\n")
        os.utime(put(tmp_path / "build/app"), (time.time() + 86400,) * 2)
    assert agent.found("tests/test_a.py") == ["build/app"]
