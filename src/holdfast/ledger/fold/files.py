"""What the agent has seen of the files, and who changed them."""

from dataclasses import replace

from holdfast.ledger import events as ev
from holdfast.ledger.fold.dispatch import REREAD, on
from holdfast.ledger.state import Files, State, Use

USES_PER_FILE = 60
FILES_IN_USE = 200


@on.register
def _saw(event: ev.Saw, state: State, at: float) -> None:
    region, files = event.region, state.files
    uses = files.uses.pop(region.path, [])
    for use in uses if event.shift else ():
        start, end = (line + event.shift * (line > region.start) for line in (use.region.start, use.region.end))
        use.region = replace(use.region, start=max(1, start), end=max(1, start, end))
    files.uses[region.path] = [*uses, Use(region, state.steps, event.edited)][-USES_PER_FILE:]
    if len(files.uses) > FILES_IN_USE:
        del files.uses[next(iter(files.uses))]
    files.known[region.path] = region.fingerprint
    if event.edited:
        files.edited.add(region.path)
        state.environment_changed = state.seq  # the file may be one that the digest leaves out
    if state.epoch:
        state.epoch.seen.append(region)
        state.epoch.paths.add(region.path)


@on.register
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
    if state.host and not state.unjudged:
        state.undo_seq = state.checkpoint_seq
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


@on.register
def _checkpointed(event: ev.Checkpointed, state: State, at: float) -> None:
    state.checkpointed, state.checkpoint_seq = event.tree.digest, state.seq
