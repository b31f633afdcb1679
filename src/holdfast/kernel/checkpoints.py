"""Checkpoints, and the rollbacks that a person asks for."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from holdfast.base.errors import Damaged, UsageError
from holdfast.base.files import read_record, write_atomically
from holdfast.kernel import recollection, relocation, tasks
from holdfast.kernel.commands import open_trusted
from holdfast.kernel.project import Project
from holdfast.kernel.retreat import run_after_restore
from holdfast.kernel.task import Task, require_accepted
from holdfast.ledger import events as ev
from holdfast.ledger.store import NO_TASK
from holdfast.ledger.values import Change, Contract, Tree
from holdfast.workspace.snapshots.salvage import digests

UNDER_WAY = "rollback.json"  # exists from a rollback's first write until its `after_restore` has run
STRAYS = "strays"  # exists from a repair of the ledger until the snapshots that lost their events have checkpoints


@dataclass(frozen=True)
class Checkpoint:
    id: str
    digest: str
    branch: str | None
    head: str | None
    why: str
    label: str
    task: str | None
    at: float


@dataclass(frozen=True)
class Rollback:
    """`undo` is the checkpoint that takes it back; None for a preview. `left` names paths that were not touched."""

    target: Checkpoint
    changes: tuple[Change, ...]
    left: tuple[str, ...]
    from_branch: str | None
    undo: str | None = None
    trouble: str | None = None

    @property
    def crosses_branches(self) -> bool:
        return self.from_branch != self.target.branch


def checkpoint(project: Project, label: str = "") -> Checkpoint:
    return _save(project, ev.Checkpointed(project.tree(), "manual", label))


def checkpoints(project: Project) -> Iterator[Checkpoint]:
    """This workspace's, newest first."""
    return map(_checkpoint_of, project.ledger.newest(ev.Checkpointed))


def find(project: Project, id: str | None) -> Checkpoint:
    """By its id, a task's id (its start), or the start of a digest; else the latest that no rollback made.

    A task that was imported and not accepted has to be named.
    """
    for point in checkpoints(project):
        named = (
            id == point.id
            or (point.why == "start" and id == point.task)
            or (id and len(id) > 7 and point.digest.startswith(id))
        )
        if named or (id is None and point.why != "undo" and _is_accepted(project, point)):
            if not project.snapshots.has(point.digest):
                raise UsageError(
                    f"Checkpoint {point.id} was dropped to stay within `store.snapshots_mb`, or lost with its store. "
                    "Pick a later one."
                )
            return point
    problem = f"There is no checkpoint {id!r}" if id else "There is no checkpoint yet"
    advice = f"`holdfast checkpoint` makes one; --list shows them.{relocation.hint(project.places)}"
    raise UsageError(f"{problem} in this workspace. {advice}")


def name_strays(project: Project) -> int:
    """After a repair, make a checkpoint of each snapshot that has none, so that it can be restored and is kept."""
    if not (mark := project.places.own / STRAYS).exists():
        return 0
    named = {point.digest for point in checkpoints(project)}
    strays = [digest for digest in digests(project.places.own / "snapshots", project.root) if digest not in named]
    project.ledger.append(NO_TASK, *(ev.Checkpointed(Tree(digest), "undo", "found by a repair") for digest in strays))
    mark.unlink()
    return len(strays)


def _is_accepted(project: Project, point: Checkpoint) -> bool:
    return not point.task or Task.load(project, point.task).state.accepted


def preview(project: Project, id: str | None, paths: Sequence[str] = ()) -> Rollback:
    target = find(project, id)
    plan = project.snapshots.preview(target.digest, _within(project, paths))
    return Rollback(target, plan.changes, plan.left, project.tree(plan.before).branch)


def rollback(project: Project, id: str | None, paths: Sequence[str], confirm: Callable[[Rollback], bool]) -> Rollback:
    """Restore a checkpoint if `confirm` agrees to the preview. What is on disk is saved first."""
    with project.exclusive():
        planned = preview(project, id, paths)
        if not confirm(planned):
            return planned
        target = planned.target
        contract = _contract_for(project, target)
        undo = save_undo(project, f"before the rollback to {target.id}")
        mark = project.places.own / UNDER_WAY
        unfinished = bool(project.snapshots.recover()) or mark.exists()
        noted = {"version": 1, "target": target.id, "undo": undo.id, "paths": _within(project, paths)}
        write_atomically(mark, json.dumps(noted).encode())
        restored = project.snapshots.restore(target.digest, _within(project, paths))
        changes = project.snapshots.changes(undo.digest, restored.after) if unfinished else restored.changes
        trouble = _finish(project, target, not paths, contract if changes or unfinished else Contract())
        return Rollback(target, changes, restored.left, planned.from_branch, undo.id, trouble)


def complete_rollback(task: Task) -> str | None:
    """Finish a person's rollback that was killed, and return what to tell them. The caller holds the workspace."""
    project, mark = task.project, task.project.places.own / UNDER_WAY
    if not mark.exists():
        return None
    if not (noted := _under_way(project)):
        mark.unlink()
        return None
    snapshots, (target, undo, paths) = project.snapshots, noted
    if not snapshots.recover() and (
        not snapshots.has(target.digest) or snapshots.preview(target.digest, paths).changes
    ):
        mark.unlink()  # it never began, or work has gone on since
        return None
    trouble = _finish(project, target, not paths, _contract_for(project, target))
    if task.id == target.task:
        task.catch_up()
    task.observe("restore")
    notice = f"Completed the interrupted rollback to {target.id}. To undo it: holdfast rollback {undo.id}"
    return "\n".join(filter(None, [notice, trouble]))


def _under_way(project: Project) -> tuple[Checkpoint, Checkpoint, list[str] | None] | None:
    """The target, the undo and the paths; None if the note of them, or either checkpoint, was lost."""
    points = {point.id: point for point in checkpoints(project)}
    with suppress(Damaged, KeyError):
        noted = read_record(project.places.own / UNDER_WAY, 1)
        return points[noted["target"]], points[noted["undo"]], noted["paths"]
    return None


def _finish(project: Project, target: Checkpoint, whole: bool, contract: Contract) -> str | None:
    """What follows the restore: the task's beliefs go back too, and `after_restore` runs."""
    owner = Task.load(project, target.task) if target.task else None
    over = owner and owner.state.finished
    if owner and whole and target.why != "undo" and not (over and owner.state.files.digest == target.digest):
        owner.observe("restore")
        ending = [ev.TaskEnded("unverified", f"The user rolled it back to {target.id}.")] if over else []
        owner.record(ev.RolledBack(int(target.id[1:]), "user"), *ending)
        recollection.keep(owner)
    try:
        return _after_restore(project, contract, owner)
    finally:
        (project.places.own / UNDER_WAY).unlink()


def _contract_for(project: Project, target: Checkpoint) -> Contract:
    if target.task:
        require_accepted(owner := Task.load(project, target.task))
        return owner.state.contract
    return tasks.usable_contract(project)[0]  # bad settings may be the very thing to roll back


def _after_restore(project: Project, contract: Contract, owner: Task | None) -> str | None:
    if not contract.policy.after_restore:
        return None
    task = tasks.unrecorded(project, ev.TaskStarted("", contract, project.tree()))
    task.add_secrets(owner.secrets if owner else {})
    with open_trusted(project, contract.sandbox) as commands:
        return run_after_restore(task, commands)


def save_undo(project: Project, label: str) -> Checkpoint:
    """Save the files that are about to be replaced."""
    return _save(project, ev.Checkpointed(project.tree(), "undo", label))


def _within(project: Project, paths: Sequence[str]) -> list[str] | None:
    """Workspace-relative paths. A link names itself, not its target."""
    places = [os.path.split(os.path.abspath(project.root / path)) for path in paths]
    roots = [os.path.join(*place) == str(project.root) for place in places]
    if not paths or any(roots):
        return None
    return [os.path.normpath(os.path.join(project.disk.relative(folder), name)) for folder, name in places]


def _save(project: Project, event: ev.Checkpointed) -> Checkpoint:
    entry = project.ledger.entry(project.ledger.append(NO_TASK, event))
    assert entry
    return _checkpoint_of(entry)


def _checkpoint_of(entry: ev.Entry) -> Checkpoint:
    event = entry.event
    assert isinstance(event, ev.Checkpointed)
    tree = event.tree
    return Checkpoint(
        f"c{entry.seq}", tree.digest, tree.branch, tree.head, event.why, event.label, entry.task or None, entry.at
    )
