"""How each model has been doing: from what the ledger holds, and by asking it."""

import time
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from holdfast.base.errors import HoldfastError
from holdfast.config.settings import ModelSettings
from holdfast.context.prompt import Prompt, User
from holdfast.ledger.events import Entry, ModelFailed, Replied
from holdfast.ledger.store import Ledger
from holdfast.models.select import open_model

LATEST = 2000  # replies, and as many failures, that are looked at
PING_SECONDS = 30


@dataclass(frozen=True)
class Health:
    """`state` follows from the latest request. Times are in seconds since 1970."""

    model: str
    state: Literal["ok", "cooling_down", "failing", "unusable", "untried"] = "untried"
    detail: str = ""
    at: float | None = None
    replies: int = 0
    failures: int = 0
    substitute: str | None = None  # the model that last answered in its place


def recorded(ledger: Ledger) -> dict[str, Health]:
    """Each model that the repository's tasks have asked lately."""
    entries = [
        entry for kind in (Replied, ModelFailed) for entry in islice(ledger.newest(kind, everywhere=True), LATEST)
    ]
    found: dict[str, Health] = {}
    for entry in sorted(entries, key=lambda entry: entry.seq):
        assert isinstance(entry.event, Replied | ModelFailed)
        found[entry.event.model] = _after(found.get(entry.event.model, Health(entry.event.model)), entry, entry.event)
    return found


def examined(health: Health, settings: ModelSettings, ping: bool) -> Health:
    """Whether the model can be set up here and, with `ping`, whether it answers now."""
    try:
        backend = open_model(health.model, replace(settings, timeout=min(settings.timeout, PING_SECONDS)), {})
    except HoldfastError as error:
        return replace(health, state="unusable", detail=str(error), at=None)
    if not ping:
        return health
    began = time.time()
    try:
        reply = backend.reply(Prompt("Answer in one word.", (), (User("Ready?"),)), lambda text: None)
    except HoldfastError as error:
        return replace(health, state="failing", detail=str(error), at=began)
    detail, substitute = f"answered in {time.time() - began:.1f} s", reply.served_by if reply.substituted else None
    return replace(health, state="ok", detail=detail, at=began, substitute=substitute)


def _after(health: Health, entry: Entry, event: Replied | ModelFailed) -> Health:
    if isinstance(event, Replied):
        substitute = event.served_by if event.substituted else None
        return Health(event.model, "ok", "", entry.at, health.replies + 1, health.failures, substitute)
    cooling = entry.at + (event.cool_down or 0) > time.time()
    health = replace(health, detail=event.reason, at=entry.at, failures=health.failures + 1)
    return replace(health, state="cooling_down" if cooling else "failing")
