"""Verdicts, and the progress and setbacks that follow from them."""

from dataclasses import replace
from itertools import takewhile

from holdfast.ledger import events as ev
from holdfast.ledger.fold.dispatch import on
from holdfast.ledger.state import Anchor, DoneStep, Effort, State
from holdfast.ledger.values import PlanStep, Verdict


@on.register
def _checked(event: ev.Checked, state: State, at: float) -> None:
    _take_verdict(state, event.verdict)
    if event.why == "baseline":
        state.baseline = event.verdict
    if event.why != "request":
        state.step_start = state.best = _anchor(state, event.verdict)


@on.register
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


@on.register
def _rolled_back(event: ev.RolledBack, state: State, at: float) -> None:
    for note in takewhile(lambda note: note.seq > event.to, reversed(state.notes)):
        note.abandoned |= note.note.kind != "dead_end"
    while state.done and state.done[-1].seq > event.to:
        state.plan.insert(0, state.done.pop().step)
    while state.recent and state.recent[-1].seq > event.to:
        state.recent.pop()
    state.pending, state.call_began, state.claim, state.verdict = [], None, None, None
    state.effort = Effort(dead_ends=state.effort.dead_ends)
    state.step_start = state.best = state.best if event.by == "runner" else None
    state.results = {name: (event.to, result) for name, result in state.best.results.items()} if state.best else {}
    state.close_epoch("rollback")


@on.register
def _dead_end(event: ev.DeadEnd, state: State, at: float) -> None:
    state.dead_ends.append((state.seq, event))
    state.effort.dead_ends.append(event)


@on.register
def _warned(event: ev.Warned, state: State, at: float) -> None:
    state.effort.warnings[event.key] += 1


@on.register
def _reviewed(event: ev.Reviewed, state: State, at: float) -> None:
    state.reviews.append(event)
    if state.verdict:
        accepted = tuple(
            replace(found, detail=f"{found.detail} (accepted in review)") for found in state.verdict.findings
        )
        state.verdict = replace(state.verdict, findings=(), remarks=state.verdict.remarks + accepted)
