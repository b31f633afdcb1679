"""The [fleet] table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FleetSettings:
    remote: str | None = None
