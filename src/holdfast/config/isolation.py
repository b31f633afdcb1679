"""The [isolate] table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IsolateSettings:
    setup: str | None = None  # installs dependencies in a new copy of the files
