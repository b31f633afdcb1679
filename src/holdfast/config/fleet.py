"""The [fleet] table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FleetSettings:
    remote: str | None = None  # the git remote through which code and state travel
    queue: str = "holdfast"  # Temporal's task queue: one for each remote
    lost_after: float = 60  # seconds without a heartbeat, before a task goes to another worker

    def __post_init__(self) -> None:
        if not self.queue.strip():
            raise ValueError("`queue` needs a name")
        if not 1 <= self.lost_after <= 86_400:
            raise ValueError(f"`lost_after` must be from 1 to 86400 seconds, not {self.lost_after}")
