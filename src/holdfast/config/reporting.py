"""The [telemetry] and [alerts] tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TelemetrySettings:
    enabled: bool = False
    content: bool = False  # whether spans hold prompts, replies and tool results


@dataclass(frozen=True)
class AlertSettings:
    command: str | None = None
    webhook: str | None = None
