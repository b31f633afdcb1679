"""The `read` tool."""

import io
import os
from bisect import bisect_right
from itertools import accumulate

from holdfast.agent.calls import CallRefused, Read
from holdfast.base.text import clip, lines_of, listing, size
from holdfast.context.files import fingerprint
from holdfast.diagnostics import page
from holdfast.kernel import history
from holdfast.kernel.task import Task
from holdfast.ledger.events import Saw
from holdfast.ledger.values import Region
from holdfast.verify import loops
from holdfast.verify.commands import simple_commands
from holdfast.workspace.files import FileRefused
from holdfast.workspace.symbols import outline

SMALL_OUTLINE = 8  # symbols; with fewer, the outline tells little, so the first page comes with it


def read(task: Task, call: Read, limit: int, waiting: bool) -> str:
    """`limit` is in bytes. While the agent is `waiting` on a job, reading again is polling."""
    project, start = task.project, 1 if call.start is None else call.start
    if start < 1 or (call.end is not None and call.end < start):
        raise CallRefused(f"Lines count from 1, and `end` is not before `start`; got {call.start} to {call.end}.")
    if history.STORED_ID.fullmatch(call.path) and not (project.root / call.path).exists():
        with history.open_stored(project, call.path) as raw:
            return f"[output {call.path}]\n" + page(
                raw, start=start, end=call.end, pattern=call.pattern, max_chars=limit // 2
            )
    path = project.disk.relative(call.path)
    if os.path.isdir(project.root / path):
        names = sorted(entry.name + "/" * entry.is_dir() for entry in os.scandir(project.root / path))
        return clip(f"{path} is a folder: {listing(names, 200)}", limit)
    if not (file := project.disk.load(path)):
        raise CallRefused(f"There is no file {path}.{_similar(task, path)}")
    text = project.disk.view(file)
    if call.pattern:
        found = page(io.BytesIO(text.encode()), start=start, end=call.end, pattern=call.pattern, max_chars=limit // 2)
        return f"[output for {path}]\n{found}"
    summary = _outline(path, text, limit) if call.start is None and call.end is None and size(text) > limit else ""
    if summary.count("\n") >= SMALL_OUTLINE:
        return summary
    shown, region = _excerpt(path, text, start, call.end, limit - size(summary))
    warnings = [] if waiting else list(loops.before_read(task.state, region))
    task.record(Saw(region), *warnings)
    return "\n".join([shown, *summary.split("\n")[1:], *(f"[{warning.text}]" for warning in warnings)])


def _excerpt(path: str, text: str, start: int, end: int | None, limit: int) -> tuple[str, Region]:
    lines = lines_of(text)
    if start > max(1, len(lines)):
        raise CallRefused(f"{path} has only {len(lines)} lines.")
    wanted = lines[start - 1 : end]
    fitting = wanted[: max(1, bisect_right(list(accumulate(size(line) + 1 for line in wanted)), limit))]
    last = start + len(fitting) - 1
    header = f"[{path}: lines {start}-{last} of {len(lines)}]" if lines else f"[{path} is empty]"
    body = clip("\n".join(fitting), limit, "use the shell for the rest of this line")
    more = f"\n[cut; go on with start={last + 1}]" if len(fitting) < len(wanted) else ""
    return f"{header}\n{body}{more}", Region(path, start, max(start, last), fingerprint(text))


def _outline(path: str, text: str, limit: int) -> str:
    rows = [
        f"{s.start}-{s.end} {'  ' * s.name.count('.')}{clip(s.signature, 110)}" for s in outline(path, text.encode())
    ]
    header = f"[output for {path}: it has {len(lines_of(text))} lines, so this is its outline; give `start` and `end`]"
    return clip("\n".join([header, *rows]), limit, "find the rest with `pattern`") if rows else ""


def _similar(task: Task, path: str) -> str:
    name = os.path.basename(path)
    namesakes = [
        other for other in task.project.snapshots.paths(task.state.files.digest) if os.path.basename(other) == name
    ]
    return f" Did you mean {listing(namesakes, 3)}?" if namesakes else ""


def note_files_viewed(task: Task, command: str, output: str) -> None:
    """Files that the agent read through the shell are in use too."""
    disk = task.project.disk
    for program, *words in filter(None, simple_commands(command)):
        for word in words[-8:] if program in ("cat", "head", "tail", "sed") else ():
            try:
                path = disk.relative(word)
            except FileRefused:
                continue
            if os.path.isfile(disk.root / path) and (text := disk.text(path)) and (span := _span_shown(text, output)):
                task.record(Saw(Region(path, *span, fingerprint(text))))


def _span_shown(text: str, output: str) -> tuple[int, int] | None:
    """The longest run of the file's lines that the output holds."""
    printed = set(output.split("\n"))
    best, start = (1, 0), 1
    for number, line in enumerate(lines := lines_of(text), 1):
        if line not in printed:
            start = number + 1
        elif number - start > best[1] - best[0]:
            best = (start, number)
    return best if best[1] - best[0] + 1 >= min(5, len(lines)) else None
