"""The public Python API. Everything else in the package may change between releases."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from holdfast.agent import preview, runner
from holdfast.agent.preview import ContextView
from holdfast.base.errors import HoldfastError, UsageError
from holdfast.config.options import Options, as_flags
from holdfast.kernel import checkpoints, history, tasks, verification, views
from holdfast.kernel.checkpoints import Checkpoint, Rollback
from holdfast.kernel.project import Project
from holdfast.kernel.verification import Verification
from holdfast.kernel.views import Difference, Report
from holdfast.ledger.values import PlanStep

__all__ = [
    "Checkpoint",
    "ContextView",
    "Difference",
    "Holdfast",
    "HoldfastError",
    "PlanStep",
    "Report",
    "Rollback",
    "UsageError",
    "Verification",
]


class Holdfast:
    """The workspace that holds `folder`. Where `task` is left out, the running or else the latest task is meant."""

    def __init__(self, folder: str | os.PathLike[str] = ".") -> None:
        self._folder = Path(folder).absolute()

    def run(
        self, goal: str, *, non_goals: Sequence[str] = (), plan: Sequence[PlanStep] = (), **options: Unpack[Options]
    ) -> Report:
        """Run a task until it ends. A task that fails is a report, not an exception."""
        with Project(self._folder) as project:
            return runner.run(project, goal, non_goals, plan, runner.Invocation(as_flags(options)))

    def resume(
        self, task: str | None = None, *, say: str | None = None, accept_drift: bool = False, **options: Unpack[Options]
    ) -> Report:
        """Go on with a task; by default the latest unfinished one."""
        with Project(self._folder) as project:
            return runner.resume(
                project, task, [say] if say else [], accept_drift, runner.Invocation(as_flags(options))
            )

    def say(self, text: str, task: str | None = None) -> None:
        """Add an instruction to a running or unfinished task."""
        with Project(self._folder) as project:
            tasks.say(tasks.find_unfinished(project, task), text)

    def status(self, task: str | None = None) -> Report:
        with Project(self._folder) as project:
            return views.report(tasks.find(project, task))

    def log(self, task: str | None = None) -> list[dict[str, Any]]:
        """The task's events, as `holdfast log --json` gives them."""
        with Project(self._folder) as project:
            return [history.plain(entry) for entry in project.ledger.entries(tasks.find(project, task).id)]

    def brief(self, task: str | None = None) -> str:
        with Project(self._folder) as project:
            return views.brief_of(tasks.find(project, task))

    def context(self, task: str | None = None) -> ContextView:
        with Project(self._folder) as project:
            return preview.next_prompt(tasks.find(project, task, dry=True))

    def diff(self, since: str | None = None) -> Difference:
        """A task's changes, or all changes since a checkpoint."""
        with Project(self._folder) as project:
            return views.difference(project, since)

    def verify(self, task: str | None = None, *, base: str | None = None, **options: Unpack[Options]) -> Verification:
        with Project(self._folder) as project:
            return verification.verify(project, task, as_flags(options), base)

    def checkpoint(self, label: str = "") -> Checkpoint:
        with Project(self._folder) as project:
            return checkpoints.checkpoint(project, label)

    def rollback(
        self, id: str | None = None, *, paths: Sequence[str] = (), dry_run: bool = False, cross_branches: bool = False
    ) -> Rollback:
        """Restore a checkpoint; by default the latest. The result's `undo` takes it back."""

        def confirm(planned: Rollback) -> bool:
            if planned.crosses_branches and not (cross_branches or dry_run):
                raise UsageError(
                    f"{planned.target.id} was made on another branch. Pass cross_branches=True to restore it."
                )
            return not dry_run

        with Project(self._folder) as project:
            return checkpoints.rollback(project, id, paths, confirm)
