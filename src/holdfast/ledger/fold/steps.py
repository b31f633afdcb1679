"""Runs, steps and calls, and the prompt that they add up to."""

from holdfast.base.text import size
from holdfast.ledger import events as ev
from holdfast.ledger.fold.dispatch import REREAD, on
from holdfast.ledger.state import Effort, Epoch, Message, Note, State, Turn
from holdfast.ledger.values import Spent, Usage

MESSAGE_BYTES = 60  # roles, ids and other framing around each message
FAILING_COMMANDS = 5


@on.register
def _run_started(event: ev.RunStarted, state: State, at: float) -> None:
    if state.ended and state.ended.status != "stopped":
        state.effort = Effort()
    if state.run or state.host:
        state.close_epoch("resume")
    state.run, state.ended, state.background_since = event, None, None
    state.environment_changed, state.host = state.seq, None
    state.acting.clear()


@on.register
def _task_ended(event: ev.TaskEnded, state: State, at: float) -> None:
    state.ended = state.concluded = event
    state.acting.clear()
    if state.call_began is not None:
        state.files.windows.append((state.call_began, at))
    if state.background_since is not None:
        state.files.windows.append((state.background_since, at))
    if event.status != "stopped":
        state.pending, state.call_began = [], None


@on.register
def _user_said(event: ev.UserSaid, state: State, at: float) -> None:
    state.messages.append(Message(state.seq, event.text))


@on.register
def _planned(event: ev.Planned, state: State, at: float) -> None:
    state.plan, state.call_took_effect = list(event.steps), True
    state.ticked = state.ticked if event.ticked is None else event.ticked


@on.register
def _noted(event: ev.Noted, state: State, at: float) -> None:
    state.notes.append(Note(state.seq, event, state.steps))


@on.register
def _epoch_opened(event: ev.EpochOpened, state: State, at: float) -> None:
    opening = size(event.system) + size(event.opening) + event.tool_bytes + 2 * MESSAGE_BYTES
    state.epoch = Epoch(event, state.seq, bytes=opening, seen=list(event.regions), rules=set(event.rules))
    state.epoch.shown.update(event.shown)
    state.epochs += 1
    state.delivered = len(state.messages)
    state.files.unannounced.clear()
    state.files.known |= {region.path: region.fingerprint for region in event.regions}


@on.register
def _replied(event: ev.Replied, state: State, at: float) -> None:
    _spend(state, event.route, 1, event.usage, event.cost)
    state.replies[event.served_by] += 1
    if event.substituted:
        state.substitutes[f"{event.served_by} answered for {event.model}"] = None
    turn = Turn(state.seq, state.steps, event)
    state.recent.append(turn)
    state.pending, state.call_began = list(event.calls), None
    state.silences = 0 if event.calls or event.truncated else state.silences + 1
    if epoch := state.epoch:
        _calibrate(state, epoch, event.usage.prompt)
        epoch.items.append(turn)
        epoch.turns += 1
        epoch.step_ended = False
        epoch.bytes += size(event.text) + MESSAGE_BYTES + sum(size(call.args) + MESSAGE_BYTES for call in event.calls)
        if event.usage.prompt:
            epoch.reported_tokens, epoch.reported_bytes = event.usage.prompt + event.usage.output, epoch.bytes


def _calibrate(state: State, epoch: Epoch, tokens: int) -> None:
    """Text such as hashes takes more tokens than bytes / 3. Having met some, expect more."""
    new_bytes, new_tokens = epoch.bytes - epoch.reported_bytes, tokens - epoch.reported_tokens
    if new_bytes >= 1500 and new_tokens > 0:
        state.bytes_per_token = max(1.0, min(3.0, new_bytes / new_tokens, state.bytes_per_token + 0.1))


@on.register
def _call_started(event: ev.CallStarted, state: State, at: float) -> None:
    state.call_began, state.call_took_effect = at, False


@on.register
def _call_finished(event: ev.CallFinished, state: State, at: float) -> None:
    if not state.pending:
        return
    call = state.pending.pop(0)
    if state.call_began is not None and call.name in ("shell", "edit", "delegate"):
        state.files.windows.append((state.call_began, at))
    state.call_began = None
    state.recent[-1].results.append(event)
    state.recent[-1].result_seqs.append(state.seq)
    if state.epoch:
        state.epoch.bytes += size(event.text) + MESSAGE_BYTES


@on.register
def _told(event: ev.Told, state: State, at: float) -> None:
    if not (epoch := state.epoch):
        return
    epoch.items += [event] * (state.host is None)  # a host keeps its own history
    epoch.shown.update(event.shown)
    epoch.bytes += size(event.text) + MESSAGE_BYTES
    epoch.rules.update(event.rules)
    if event.why == "user":
        state.delivered += 1
    elif event.why == "reminder":
        epoch.reminded_at = epoch.turns
    elif event.why == "rebuild":
        epoch.notified_at = epoch.turns
    elif event.why == "files":
        state.files.unannounced.clear()


@on.register
def _ran(event: ev.Ran, state: State, at: float) -> None:
    state.environment_changed = state.seq
    state.effort.warnings.pop(REREAD, None)
    if state.host:
        _note_failing(state, event)
    if event.background:
        state.background_since = state.background_since or at
    elif event.signature:
        state.effort.runs.append((state.seq, event))
        state.failed_at.setdefault(state.files.digest, state.steps)
    elif any(run.command == event.command for _, run in state.effort.runs):
        state.effort.runs.clear()


def _note_failing(state: State, run: ev.Ran) -> None:
    state.failing.pop(run.command, None)
    if run.exit_code or run.signature:
        state.failing = dict([*state.failing.items(), (run.command, run)][-FAILING_COMMANDS:])


@on.register
def _model_switched(event: ev.ModelSwitched, state: State, at: float) -> None:
    state.bytes_per_token = 3
    state.close_epoch("change of model")


@on.register
def _delegated(event: ev.Delegated, state: State, at: float) -> None:
    _spend(state, "delegate", event.steps, event.usage, event.cost)
    state.substitutes |= dict.fromkeys(event.substitutes)


@on.register
def _client_started(event: ev.ClientStarted, state: State, at: float) -> None:
    state.call_began, state.delivered = at, len(state.messages)
    state.files.unannounced.clear()


@on.register
def _client_ended(event: ev.ClientEnded, state: State, at: float) -> None:
    _spend(state, "step", event.steps, event.usage, event.cost)
    if state.call_began is not None and not state.ended:
        state.files.windows.append((state.call_began, at))
    state.call_began, state.environment_changed = None, state.seq


def _spend(state: State, route: str, steps: int, usage: Usage, cost: float | None) -> None:
    state.steps += steps
    state.usage += usage
    state.cost = _plus(state.cost, cost)
    spent = state.routes.get(route, Spent(route))
    state.routes[route] = Spent(route, spent.steps + steps, spent.usage + usage, _plus(spent.cost, cost))


def _plus(total: float | None, cost: float | None) -> float | None:
    return total if cost is None else (total or 0) + cost
