"""Picks the function for each kind of event."""

from functools import singledispatch

from holdfast.ledger.events import Event
from holdfast.ledger.state import State

REREAD = "reread"  # the key of warnings about reading without acting


@singledispatch
def on(event: Event, state: State, at: float) -> None:
    """An event with no function of its own changes no state."""
