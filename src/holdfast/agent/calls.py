"""The tools as the model reads them: each class is one tool's description and arguments."""

import json
from dataclasses import dataclass

from holdfast.base import records
from holdfast.base.errors import HoldfastError
from holdfast.context import wording
from holdfast.context.prompt import ToolSchema
from holdfast.ledger.values import Call, NoteKind, PlanStep


@dataclass(frozen=True)
class Shell:
    """Run a bash command in a fresh shell at the workspace root. Long output is reduced to what matters, so do not
    pipe it through tail. `timeout` is in seconds (default 300). With `background` it keeps running; `read` its output
    by id."""

    command: str
    timeout: float | None = None
    background: bool | None = None


@dataclass(frozen=True)
class Read:
    """Read a file, or stored text by its id (o12, e34). `start` and `end` are lines, from 1, inclusive; `pattern` is a
    regular expression that picks lines. A large file gives an outline."""

    path: str
    start: int | None = None
    end: int | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class Edit:
    """Replace `old`, which must occur exactly once in the file, with `new`. Without `old`, write the whole file."""

    path: str
    new: str
    old: str | None = None


@dataclass(frozen=True)
class Search:
    """Search the project's memory and documents, and this task's earlier output and notes. For code, use grep in
    the shell."""

    query: str


@dataclass(frozen=True)
class Note:
    """Record something that must outlast this context; give a decision its reason. A `fact` also outlasts the
    task. A note replaces an earlier one with the same `key`. `evidence` lists output ids or paths."""

    kind: NoteKind
    text: str
    key: str | None = None
    evidence: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Plan:
    """Replace the steps not yet done. A step with a `check` command is judged by that alone; one without must break
    nothing that passed. Claim each step with `done`: that saves a checkpoint."""

    steps: tuple[PlanStep, ...]


@dataclass(frozen=True)
class Done:
    """Claim the current plan step, or the task when no other step is left. This runs the checks. `summary` says what
    you did and why; `changed` may name the symbols that you changed. Set `blocked` to a question only if you cannot go
    on without the user."""

    summary: str
    changed: tuple[str, ...] | None = None
    blocked: str | None = None


@dataclass(frozen=True)
class Delegate:
    """Have a helper with its own context answer a question that takes much reading. It changes nothing."""

    question: str


Arguments = Shell | Read | Edit | Search | Note | Plan | Done | Delegate

PRESETS: dict[str, tuple[type[Arguments], ...]] = {
    "full": (Shell, Read, Edit, Search, Note, Plan, Done, Delegate),
    "minimal": (Shell, Read, Edit, Done),
    "helper": (Shell, Read, Done),
}


class CallRefused(HoldfastError):
    """A call cannot be carried out. The model reads the message."""


def schemas(preset: str) -> tuple[ToolSchema, ...]:
    return tuple(
        ToolSchema(tool.__name__.lower(), _description(tool, preset), records.schema(tool)) for tool in PRESETS[preset]
    )


def _description(tool: type[Arguments], preset: str) -> str:
    return wording.HELPER_DONE if (tool, preset) == (Done, "helper") else " ".join((tool.__doc__ or "").split())


def parse(call: Call, preset: str) -> Arguments:
    tools = {tool.__name__.lower(): tool for tool in PRESETS[preset]}
    if call.name not in tools:
        raise CallRefused(f"There is no tool named {call.name!r}. The tools are {', '.join(tools)}.")
    try:
        return records.load(tools[call.name], json.loads(call.args or "{}"))
    except json.JSONDecodeError as error:
        raise CallRefused(f"The arguments of `{call.name}` are not valid JSON: {error}.") from error
    except records.ShapeError as error:
        raise CallRefused(f"Bad arguments for `{call.name}`: {error}") from error
