"""A throw-away project to run Holdfast in, and shorthands for scripted replies."""

import itertools
import json
import os
import subprocess
import sys
import time

from holdfast import Holdfast

CHECK = "python3 -m unittest -q"
BUGGY = "def add(a, b):\n    return a - b\n\n\ndef mul(a, b):\n    return a * b\n"
FIXED = BUGGY.replace("a - b", "a + b")
TESTS = """\
import unittest

from calc import add, mul


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_mul(self):
        self.assertEqual(mul(2, 3), 6)
"""


def call(name, **args):
    return {"name": name, "args": args}


def shell(command, **args):
    return call("shell", command=command, **args)


def read(path, **args):
    return call("read", path=path, **args)


def edit(path, old, new):
    return call("edit", path=path, old=old, new=new)


def write(path, new):
    return call("edit", path=path, new=new)


def done(summary="Finished.", **args):
    return call("done", summary=summary, **args)


def note(kind, text, **args):
    return call("note", kind=kind, text=text, **args)


def plan(*steps):
    return call("plan", steps=[{"title": step} if isinstance(step, str) else step for step in steps])


FIX = edit("calc.py", "a - b", "a + b")


def reply(step):
    """A script's line from one call, a list of calls, or text."""
    if isinstance(step, str):
        return {"text": step}
    return {"calls": step if isinstance(step, list) else [step]}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Box:
    def __init__(self, folder):
        self.outside, self.root = folder, folder / "a projèct"
        self.root.mkdir()
        self.api = Holdfast(self.root)
        self._scripts = itertools.count()

    def put(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def get(self, path):
        return (self.root / path).read_bytes().decode()

    def configure(self, toml):
        self.put({"holdfast.toml": toml})
        assert self.cli("trust").returncode == 0

    def script(self, *steps):
        path = self.outside / f"script-{next(self._scripts)}.jsonl"
        path.write_text("".join(json.dumps(reply(step)) + "\n" for step in steps))
        return f"scripted:{path}"

    def run(self, *steps, goal="Fix add.", checks=(CHECK,), no_sandbox=True, **options):
        """Runs the script in this process. Where the script ends first, the task stops."""
        return self.api.run(goal, checks=checks, models=[self.script(*steps)], no_sandbox=no_sandbox, **options)

    def resume(self, *steps, **options):
        return self.api.resume(models=[self.script(*steps)], **options)

    def events(self, kind):
        return [entry["data"] for entry in self.api.log() if entry["type"] == kind]

    def results(self):
        """What each call returned."""
        return [event["text"] for event in self.events("CallFinished")]

    def start(self, *arguments, env=(), **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-P", "-m", "holdfast", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.root, env=os.environ | dict(env), **pipes | options)

    def cli(self, *arguments, input=None, **options):
        process = self.start(*arguments, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(input, timeout=600)
        assert "Traceback (most recent call last):\n  File" not in err, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, *arguments, code=0, **options):
        result = self.cli(*arguments, "--json", **options)
        assert result.returncode == code, result.stdout + result.stderr
        return json.loads(result.stdout)

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]
        return subprocess.run(
            ["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init")
        self.git("add", "-A")
        self.git("commit", "-m", "Work")
