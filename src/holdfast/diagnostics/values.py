"""What a diagnosis is made of."""

import re
from dataclasses import dataclass

from holdfast.ledger.values import Counts


@dataclass(frozen=True)
class Diagnostic:
    """One failed test or one error."""

    tool: str
    message: str
    file: str | None = None
    line: int | None = None
    test: str | None = None

    @property
    def key(self) -> str:
        """An identity that is stable across runs."""
        return self.test or f"{self.file or self.tool}: " + re.sub(r"0x[0-9a-f]+|\d+", "N", self.message)


@dataclass(frozen=True)
class Diagnosis:
    """`complete` says that `text` lacks nothing but colour codes. `counts` is None if no test runner reported."""

    text: str
    lines: int
    complete: bool
    diagnostics: tuple[Diagnostic, ...]
    counts: Counts | None
