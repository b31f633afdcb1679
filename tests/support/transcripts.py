"""Small transcripts in the clients' formats."""

import json
import uuid
from datetime import UTC, datetime

from click.testing import CliRunner

from holdfast.cli.app import app

MONDAY = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
MODEL = "claude-sonnet-4-5-20250929"


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def invoke(*arguments):
    return CliRunner().invoke(app, ["audit", *map(str, arguments)], catch_exceptions=False)


def audit(*arguments):
    return json.loads(invoke(*arguments, "--json").stdout)


def found(session, kind):
    return [finding["step"] for finding in session["findings"] if finding["kind"] == kind]


class Claude:
    """A Claude Code session, ten seconds a record."""

    def __init__(self, at=MONDAY, cwd="/app"):
        self.records, self.at, self.common = [], at, {"cwd": cwd, "version": "2.1.0", "isSidechain": False}

    def add(self, type, **fields):
        self.at += 10
        stamp = datetime.fromtimestamp(self.at, UTC).isoformat()
        self.records.append({"type": type, "uuid": uuid.uuid4().hex, "timestamp": stamp, **self.common, **fields})
        return self

    def user(self, content="Fix it.", **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, content, id=None, model=MODEL, stop=None, **usage):
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        usage = {"input_tokens": 1000, "output_tokens": 10} | usage
        message = {"id": id or uuid.uuid4().hex, "model": model, "content": content, "usage": usage}
        return self.add("assistant", message=message | {"stop_reason": stop})

    def call(self, name, result="ok", error=False, **args):
        id = uuid.uuid4().hex
        self.reply([{"type": "tool_use", "id": id, "name": name, "input": args}])
        return self.user([{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": error}])

    def read(self, path="a.py", text="x = 1", **args):
        return self.call("Read", text, file_path=f"/app/{path}", **args)

    def edit(self, path="a.py", old="x = 1", new="x = 2"):
        return self.call("Edit", file_path=f"/app/{path}", old_string=old, new_string=new)

    def shell(self, command, output="ok", code=0):
        return self.call("Bash", f"Exit code {code}\n" * bool(code) + output, bool(code), command=command)

    def compact(self):
        return self.add("system", subtype="compact_boundary").user("The summary.", isCompactSummary=True)

    def save(self, path):
        return save(path, self.records)

    def audit(self, folder):
        return audit(self.save(folder / "session.jsonl"))["sessions"][0]
