"""The [telemetry] and [alerts] tables."""

import re
from dataclasses import dataclass

WEB_ADDRESS = re.compile(r"https?://[^\s/]\S*")


@dataclass(frozen=True)
class TelemetrySettings:
    enabled: bool = False
    content: bool = False  # whether spans hold prompts, replies and tool results


@dataclass(frozen=True)
class AlertSettings:
    command: str | None = None
    webhook: str | None = None  # a URL, or `$NAME` for the variable that holds one

    def __post_init__(self) -> None:
        if self.webhook and not (WEB_ADDRESS.fullmatch(self.webhook) or re.fullmatch(r"\$\w+", self.webhook)):
            raise ValueError("`webhook` must be an http(s) URL, or $NAME for the variable that holds one")

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(name for name in ("command", "webhook") if getattr(self, name))
