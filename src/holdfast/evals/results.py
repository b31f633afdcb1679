"""What one run of a case came to."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Result:
    """An assertion that could not be measured is `unknown`, which is not a pass."""

    name: str
    outcome: Literal["passed", "failed", "unknown"]
    value: float | None = None
    detail: str = ""


@dataclass(frozen=True)
class Run:
    """With an `error` it says nothing of the model, and has no results."""

    case: str
    number: int
    error: str = ""
    status: str = "error"  # the task's
    reason: str = ""
    assertions: tuple[Result, ...] = ()
    steps: int = 0
    cost: float | None = None
    seconds: float = 0
    models: tuple[str, ...] = ()  # or clients
    substitutes: tuple[str, ...] = ()  # models that answered in the name of those
    configuration: str = ""
    prompt_version: str = ""
    kept: str | None = None  # the folder that holds its copy and its state

    @property
    def passed(self) -> bool:
        return not self.error and all(result.outcome == "passed" for result in self.assertions)
