"""The values that events are made of."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Usage:
    """Tokens of one or more requests. `input` counts uncached input only."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )


@dataclass(frozen=True)
class Call:
    """A tool call. `args` is JSON text as the model wrote it, which may be malformed."""

    id: str
    name: str
    args: str


@dataclass(frozen=True)
class Change:
    """How one file differs between two snapshots. The path is relative to the workspace."""

    path: str
    kind: Literal["added", "modified", "deleted"]


@dataclass(frozen=True)
class Counts:
    """How many tests a run reported."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0


@dataclass(frozen=True)
class Finding:
    """A broken rule, a weakened test, or a remark on a change. `path` is empty when no one file is meant."""

    kind: str
    path: str
    detail: str

    def __str__(self) -> str:
        return f"{self.path}: {self.detail}" if self.path else self.detail


@dataclass(frozen=True)
class SymbolChange:
    """`name` is qualified with dots: `Parser.parse`."""

    path: str
    name: str
    kind: Literal["added", "removed", "changed", "signature"]
