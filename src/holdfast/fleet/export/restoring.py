"""Makes the workspace's files those of an imported task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from holdfast.kernel import checkpoints
from holdfast.kernel.task import Task
from holdfast.ledger.values import Change


@dataclass(frozen=True)
class Restored:
    changes: tuple[Change, ...] = ()
    undo: str | None = None  # the checkpoint that takes them back
    drift: tuple[Change, ...] = ()  # how the workspace still differs from the task's latest files


def restore_files(task: Task, confirm: Callable[[Sequence[Change]], bool]) -> Restored:
    """If `confirm` agrees to the changes. No command runs. The caller holds the workspace."""
    project, digest = task.project, task.state.files.digest
    if not digest:
        return Restored()
    snapshots = project.snapshots
    planned = snapshots.preview(digest)
    if planned.before == digest or not confirm(planned.changes):
        return Restored(drift=snapshots.changes(digest, planned.before))
    project.recover()
    undo = checkpoints.save_undo(project, f"before the import of task {task.id}")
    restored = snapshots.restore(digest)
    return Restored(restored.changes, undo.id, snapshots.changes(digest, restored.after))
