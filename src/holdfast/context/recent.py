"""Earlier steps as text, for the opening of an epoch."""

import json
from collections.abc import Sequence
from typing import Any

from holdfast.base.text import clip, one_line, size
from holdfast.ledger.events import CallFinished
from holdfast.ledger.state import Turn
from holdfast.ledger.values import Call

DETAILED_STEPS = 3


def call_line(call: Call) -> str:
    """A call in one line, such as `edit src/app.py`."""
    try:
        args: Any = json.loads(call.args)
    except ValueError:
        args = None
    if not isinstance(args, dict):
        return f"{call.name} {one_line(call.args)}"
    keys = ("command", "path", "query", "question", "summary", "text")
    subject = next((str(args[key]) for key in keys if key in args), "")
    lines = f" {args.get('start') or 1}-{args.get('end') or ''}" if args.get("start") or args.get("end") else ""
    return f"{call.name}{':' * (call.name in ('done', 'note'))} {one_line(subject, 160)}{lines}".rstrip()


def render_recent(turns: Sequence[Turn], limit: int) -> str:
    """The newest steps with their results, and older ones in a line each."""
    parts: list[str] = []
    for age, turn in enumerate(reversed(turns)):
        details = (limit // (2 + 2 * age), 0) if age < DETAILED_STEPS else (0,)
        forms = (_turn(turn, detail) for detail in details)
        if not (form := next((form for form in forms if size(form) < limit - 70), None)):
            parts.append(f"[Steps 1-{turn.number} are left out; `search` finds their output.]")
            break
        parts.append(form)
        limit -= size(form) + 1
    return "\n".join(reversed(parts))


def _turn(turn: Turn, detail: int) -> str:
    reply = turn.reply
    said = clip(reply.text.strip(), min(1200, detail // 3)) if detail > 300 else one_line(reply.text, 120)
    lines = [f"Step {turn.number}: {said}".rstrip()]
    for index, call in enumerate(reply.calls):
        result = turn.results[index] if index < len(turn.results) else None
        lines.append(f"- {call_line(call)} -> {_result(call, result, turn.seq, detail // len(reply.calls))}")
    return "\n".join(lines)


def _result(call: Call, result: CallFinished | None, seq: int, detail: int) -> str:
    if result is None:
        return "not finished"
    first_line = result.text.partition("\n")[0]
    # The working set has a file's text as it is now; a second, older copy would mislead.
    is_file = result.ok and call.name in ("read", "edit") and not first_line.startswith("[output")
    if is_file or detail < 200:
        return one_line(first_line, 160 if result.ok else 400)
    return clip(result.text, detail, f"read e{seq}")
