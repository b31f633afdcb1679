"""Folds events into state, at a cost per event that does not grow with the task."""

from collections.abc import Iterable
from dataclasses import replace
from functools import singledispatch

from holdfast.base.text import size
from holdfast.ledger import events as ev
from holdfast.ledger.events import Entry
from holdfast.ledger.state import Anchor, DoneStep, Effort, Epoch, Files, Message, Note, Request, State, Turn, Use
from holdfast.ledger.values import PlanStep, Usage, Verdict

MESSAGE_BYTES = 60  # roles, ids and other framing around each message
USES_PER_FILE = 12
FILES_IN_USE = 200
FAILING_COMMANDS = 5
REREAD = "reread"  # the key of warnings about reading without acting


def fold(entries: Iterable[Entry]) -> State | None:
    """The state of a task, from all its events."""
    state = None
    for entry in entries:
        if state is not None:
            apply(state, entry)
        elif isinstance(entry.event, ev.TaskStarted):
            state = State(entry.task, entry.event, entry.at, entry.seq, Files(entry.event.tree.digest))
            state.host, state.head = entry.event.host, entry.event.tree.head
    return state


def apply(state: State, entry: Entry) -> None:
    state.seq = entry.seq
    _apply(entry.event, state, entry.at)


@singledispatch
def _apply(event: ev.Event, state: State, at: float) -> None:
    """An event with no function of its own changes no state."""


@_apply.register
def _checkpointed(event: ev.Checkpointed, state: State, at: float) -> None:
    state.checkpointed = event.tree.digest


@_apply.register
def _run_started(event: ev.RunStarted, state: State, at: float) -> None:
    if state.ended and state.ended.status != "stopped":
        state.effort = Effort()
    if state.run or state.host:
        _close_epoch(state, "resume")
    state.run, state.ended, state.background_since = event, None, None
    state.environment_changed, state.host = state.seq, None
    state.acting.clear()


@_apply.register
def _task_ended(event: ev.TaskEnded, state: State, at: float) -> None:
    state.ended = state.concluded = event
    state.acting.clear()
    if state.call_began is not None:
        state.files.windows.append((state.call_began, at))
    if state.background_since is not None:
        state.files.windows.append((state.background_since, at))
    if event.status != "stopped":
        state.pending, state.call_began = [], None


@_apply.register
def _user_said(event: ev.UserSaid, state: State, at: float) -> None:
    state.messages.append(Message(state.seq, event.text))


@_apply.register
def _planned(event: ev.Planned, state: State, at: float) -> None:
    state.plan, state.call_took_effect = list(event.steps), True
    state.ticked = state.ticked if event.ticked is None else event.ticked


@_apply.register
def _noted(event: ev.Noted, state: State, at: float) -> None:
    state.notes.append(Note(state.seq, event))


@_apply.register
def _epoch_opened(event: ev.EpochOpened, state: State, at: float) -> None:
    opening = size(event.system) + size(event.opening) + event.tool_bytes + 2 * MESSAGE_BYTES
    state.epoch = Epoch(event, state.seq, bytes=opening, seen=list(event.regions), rules=set(event.rules))
    state.epoch.shown.update(event.shown)
    state.epochs += 1
    state.delivered = len(state.messages)
    state.files.unannounced.clear()
    state.files.known |= {region.path: region.fingerprint for region in event.regions}


@_apply.register
def _replied(event: ev.Replied, state: State, at: float) -> None:
    _spend(state, 1, event.usage, event.cost)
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


@_apply.register
def _call_started(event: ev.CallStarted, state: State, at: float) -> None:
    state.call_began, state.call_took_effect = at, False


@_apply.register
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


@_apply.register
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


@_apply.register
def _saw(event: ev.Saw, state: State, at: float) -> None:
    region, files = event.region, state.files
    uses = files.uses.pop(region.path, [])
    for use in uses:
        start, end = (line + event.shift * (line > region.start) for line in (use.region.start, use.region.end))
        use.region = replace(use.region, start=max(1, start), end=max(1, start, end))
    files.uses[region.path] = [*uses, Use(region, state.steps, event.edited)][-USES_PER_FILE:]
    if len(files.uses) > FILES_IN_USE:
        del files.uses[next(iter(files.uses))]
    files.known[region.path] = region.fingerprint
    if state.epoch:
        state.epoch.seen.append(region)
        state.epoch.paths.add(region.path)


@_apply.register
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


@_apply.register
def _files_changed(event: ev.FilesChanged, state: State, at: float) -> None:
    files, paths = state.files, {change.path for change in event.changes}
    files.digest = event.digest
    if event.by == "agent":
        _agent_changed(event, state, paths)
    elif event.by == "foreign":
        files.foreign |= dict.fromkeys(paths, state.seq)
        files.unannounced |= {change.path: change for change in event.changes}
        _rebase(files, paths.difference(event.overlap))
    elif event.by == "check":
        files.products |= {change.path for change in event.changes if change.kind == "added"} - files.agent.keys()
        if state.baseline is None:
            _rebase(files, paths)
        else:
            files.by_checks |= paths - (files.products & files.base.keys())
    else:
        _rebase(files, paths - files.agent.keys())
        for path in paths:
            files.known.pop(path, None)
            files.deleted.pop(path, None)


def _agent_changed(event: ev.FilesChanged, state: State, paths: set[str]) -> None:
    state.files.agent |= dict.fromkeys(paths, state.seq)
    state.files.products -= paths
    if state.requests:
        state.requests[-1].paths |= paths
    state.call_took_effect = True
    state.effort.warnings.pop(REREAD, None)
    state.effort.patches.append((state.seq, paths))
    for change in event.changes:
        if change.kind == "deleted" and state.recent:
            state.files.deleted[change.path] = state.recent[-1]
    if state.epoch:
        state.epoch.paths |= paths


def _rebase(files: Files, paths: set[str]) -> None:
    """From here on, the agent answers only for what it does to these paths as they are now."""
    for path in paths:
        files.base[path] = files.digest
        files.agent.pop(path, None)
        files.by_checks.discard(path)


@_apply.register
def _checked(event: ev.Checked, state: State, at: float) -> None:
    _take_verdict(state, event.verdict)
    if event.why == "baseline":
        state.baseline = event.verdict
    if event.why != "request":
        state.step_start = state.best = _anchor(state, event.verdict)


@_apply.register
def _judged(event: ev.Judged, state: State, at: float) -> None:
    _take_verdict(state, event.verdict)
    state.claim, state.call_took_effect = event, True
    for finding in map(str, event.verdict.findings):
        state.flagged[finding] = state.flagged.get(finding) or (event.summary if finding in state.flagged else None)
    if event.progress:
        state.effort = Effort()
    if event.accepted:
        _finish_step(event, state)
    elif event.progress:
        state.best = _anchor(state, event.verdict)
    elif not event.free:
        state.effort.refusals.append(event)
        state.setbacks += 1
        state.failed_at[event.verdict.tree.digest] = state.steps


def _finish_step(event: ev.Judged, state: State) -> None:
    assert state.step_start
    before, digest = state.step_start, event.verdict.tree.digest
    were_passing = {name for name, result in before.results.items() if result.passed}
    broke = tuple(result.name for result in event.verdict.results if not result.passed and result.name in were_passing)
    step = state.plan.pop(0) if state.plan else PlanStep("The task")
    state.done.append(DoneStep(state.seq, step, event.summary, before.digest, digest, event.changes, broke))
    frozen = {check.name for check in state.contract.checks}
    state.results = {name: latest for name, latest in state.results.items() if name in frozen}  # less the step's own
    state.step_start = _anchor(state, event.verdict)
    if event.progress or (state.best and state.best.digest == digest):
        state.best = state.step_start
    if state.epoch:
        state.epoch.step_ended = True


def _take_verdict(state: State, verdict: Verdict) -> None:
    state.verdict = verdict
    state.results |= {result.name: (state.seq, result) for result in verdict.results}


def _anchor(state: State, verdict: Verdict) -> Anchor:
    return Anchor(state.seq, verdict.tree.digest, {name: result for name, (_, result) in state.results.items()})


@_apply.register
def _rolled_back(event: ev.RolledBack, state: State, at: float) -> None:
    for note in state.notes:
        note.abandoned |= note.seq > event.to and note.note.kind != "dead_end"
    while state.done and state.done[-1].seq > event.to:
        state.plan.insert(0, state.done.pop().step)
    while state.recent and state.recent[-1].seq > event.to:
        state.recent.pop()
    state.pending, state.call_began, state.claim, state.verdict = [], None, None, None
    state.effort = Effort(dead_ends=state.effort.dead_ends)
    state.step_start = state.best = state.best if event.by == "runner" else None
    state.results = {name: (event.to, result) for name, result in state.best.results.items()} if state.best else {}
    _close_epoch(state, "rollback")


@_apply.register
def _dead_end(event: ev.DeadEnd, state: State, at: float) -> None:
    state.dead_ends.append((state.seq, event))
    state.effort.dead_ends.append(event)


@_apply.register
def _warned(event: ev.Warned, state: State, at: float) -> None:
    state.effort.warnings[event.key] += 1


@_apply.register
def _model_switched(event: ev.ModelSwitched, state: State, at: float) -> None:
    state.bytes_per_token = 3
    _close_epoch(state, "change of model")


@_apply.register
def _delegated(event: ev.Delegated, state: State, at: float) -> None:
    _spend(state, event.steps, event.usage, event.cost)


@_apply.register
def _client_started(event: ev.ClientStarted, state: State, at: float) -> None:
    state.call_began, state.delivered = at, len(state.messages)
    state.files.unannounced.clear()


@_apply.register
def _client_ended(event: ev.ClientEnded, state: State, at: float) -> None:
    _spend(state, event.steps, event.usage, event.cost)
    if state.call_began is not None and not state.ended:
        state.files.windows.append((state.call_began, at))
    state.call_began, state.environment_changed = None, state.seq


@_apply.register
def _reviewed(event: ev.Reviewed, state: State, at: float) -> None:
    state.reviews.append(event)
    if state.verdict:
        accepted = tuple(
            replace(found, detail=f"{found.detail} (accepted in review)") for found in state.verdict.findings
        )
        state.verdict = replace(state.verdict, findings=(), remarks=state.verdict.remarks + accepted)


@_apply.register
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


@_apply.register
def _answered(event: ev.Answered, state: State, at: float) -> None:
    state.settled, state.claim = state.seq, None
    if state.requests:
        state.requests[-1].answer = event.text[:1000]
    if state.verdict:
        state.reported.update(map(str, (*state.verdict.violations, *state.verdict.findings)))


@_apply.register
def _attached(event: ev.Attached, state: State, at: float) -> None:
    state.started = replace(state.started, tree=event.tree)
    state.files.digest, state.head = event.tree.digest, event.tree.head


@_apply.register
def _acting(event: ev.Acting, state: State, at: float) -> None:
    state.acting_since = state.acting_since if state.acting else at
    state.acting[event.call] = (state.seq, event)
    state.ended = None


@_apply.register
def _acted(event: ev.Acted, state: State, at: float) -> None:
    if state.acting.pop(event.call, None):
        state.files.windows.append((state.acting_since, at))
    _count_turn(state)


def _count_turn(state: State) -> None:
    if state.epoch:
        state.epoch.turns += 1


@_apply.register
def _head_moved(event: ev.HeadMoved, state: State, at: float) -> None:
    state.head = event.head
    if event.drops_baseline:
        state.baseline = state.step_start = state.best = None


@_apply.register
def _advised(event: ev.Advised, state: State, at: float) -> None:
    state.advised.add(event.key)


def _spend(state: State, steps: int, usage: Usage, cost: float | None) -> None:
    state.steps += steps
    state.usage += usage
    if cost is not None:
        state.cost = (state.cost or 0) + cost


def _close_epoch(state: State, reason: str) -> None:
    state.epoch, state.rebuild_reason = None, reason
