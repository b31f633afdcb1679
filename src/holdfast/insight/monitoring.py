"""Telemetry and alerts around one run."""

from collections.abc import Iterator
from contextlib import contextmanager

from holdfast.config.settings import Settings
from holdfast.kernel.project import Project
from holdfast.kernel.task import Observer


@contextmanager
def monitored(project: Project, settings: Settings, observer: Observer) -> Iterator[Observer]:
    """The observer to give the task. The block holds one whole invocation of `run` or `resume`."""
    yield observer
