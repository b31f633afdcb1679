"""Takes a task in from a file."""

from dataclasses import dataclass
from pathlib import Path

from holdfast.base.errors import UsageError
from holdfast.fleet.export import archive
from holdfast.fleet.export.checking import Checked
from holdfast.fleet.export.merging import merge
from holdfast.fleet.export.restoring import Restored, restore_files
from holdfast.kernel import acceptance
from holdfast.kernel.acceptance import Term
from holdfast.kernel.project import MB, Project
from holdfast.kernel.task import Task
from holdfast.ledger.cache import load_state
from holdfast.ledger.values import Status


@dataclass(frozen=True)
class Imported:
    task: str
    goal: str
    events: int  # how many were new
    claimed: Status | None  # how the file says that the task ended, which nothing here has checked
    accepted: bool
    terms: tuple[Term, ...]  # what it would run or allow here
    lacking: tuple[str, ...]  # commands whose secret stayed behind; they keep it from being accepted
    files: Restored


def import_task(project: Project, file: Path, *, accept: bool = False, restore: bool = False) -> Imported:
    """Checks the whole file, then adds all of it or nothing.

    With `accept`, the caller vouches for the task's commands unseen. With `restore`, the workspace's files become the
    task's latest, after a checkpoint. Without it they stay, and `resume` meets the difference as drift.
    """
    quota = int((project.limits.snapshots_mb + project.limits.outputs_mb) * MB)
    with archive.reading(file, quota) as stream, project.exclusive():
        try:
            export = Checked(project, archive.Reader(stream))
            before = load_state(project.ledger, id := export.manifest.task)
            added = merge(project, export, file)
        except (ValueError, RecursionError) as error:
            cause = "its data is nested too deeply" if isinstance(error, RecursionError) else error
            raise UsageError(f"Nothing was imported from {file}: {cause}. Export or copy it again.") from error
        task = Task.load(project, id)
        terms = acceptance.terms(task.state)
        known = before and acceptance.covers(before, task.state)
        acceptance.supply_secrets(task)
        lacking = () if task.state.accepted else acceptance.lacking_secrets(task)
        if (accept or known) and not lacking and not task.state.accepted:
            acceptance.accept(task)
        files = restore_files(task, lambda _: restore)
    ended = export.states[id].ended
    return Imported(
        id, task.state.goal, added, ended.status if ended else None, task.state.accepted, terms, lacking, files
    )
