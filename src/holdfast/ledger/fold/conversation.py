"""Events that only a conversation in a host has."""

from dataclasses import replace

from holdfast.ledger import events as ev
from holdfast.ledger.fold.dispatch import on
from holdfast.ledger.state import Effort, Message, Request, State


@on.register
def _requested(event: ev.Requested, state: State, at: float) -> None:
    if not state.requests and not state.started.host:
        state.messages.insert(0, Message(0, state.started.goal))
        state.requests.append(Request(0, state.started.goal))
        state.delivered += 1
    state.messages.insert(state.delivered, Message(state.seq, event.text))
    state.delivered += 1
    if not (event.goes_on and state.requests):
        state.requests.append(Request(state.seq, event.text))
    state.started = replace(state.started, contract=event.contract or state.contract)
    state.host, state.ended, state.effort, state.environment_changed = event.host, None, Effort(), state.seq
    state.pending, state.call_began, state.background_since = [], None, None
    state.acting.clear()
    _count_turn(state)


@on.register
def _answered(event: ev.Answered, state: State, at: float) -> None:
    state.settled, state.claim = state.seq, None
    if state.requests:
        state.requests[-1].answer = event.text[:1000]
    if state.verdict:
        state.reported.update(map(str, (*state.verdict.violations, *state.verdict.findings)))


@on.register
def _attached(event: ev.Attached, state: State, at: float) -> None:
    state.started = replace(state.started, tree=event.tree)
    state.files.digest, state.head = event.tree.digest, event.tree.head


@on.register
def _acting(event: ev.Acting, state: State, at: float) -> None:
    state.acting_since = state.acting_since if state.acting else at
    state.acting[event.call] = (state.seq, event)
    state.ended = None


@on.register
def _acted(event: ev.Acted, state: State, at: float) -> None:
    if state.acting.pop(event.call, None):
        state.files.windows.append((state.acting_since, at))
    _count_turn(state)


def _count_turn(state: State) -> None:
    if state.epoch:
        state.epoch.turns += 1


@on.register
def _head_moved(event: ev.HeadMoved, state: State, at: float) -> None:
    state.head = event.head
    if event.drops_baseline:
        state.baseline = state.step_start = state.best = None


@on.register
def _advised(event: ev.Advised, state: State, at: float) -> None:
    state.advised.add(event.key)
