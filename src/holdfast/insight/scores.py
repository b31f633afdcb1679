"""How each task went, kept in the ledger so that comparing many tasks need not read them all again."""

from collections.abc import Iterator, Sequence

from holdfast.insight.intervals import Interval, mean_change, share_change
from holdfast.insight.metrics import RATIOS, Tally, tally_tasks
from holdfast.insight.readers.own import OwnReader
from holdfast.insight.timeline import moments_of
from holdfast.kernel.project import Project
from holdfast.kernel.task import Task
from holdfast.ledger.events import RunStarted, Scored
from holdfast.ledger.store import NO_TASK

AMOUNTS = ("cost_per_task", "seconds_per_task")  # less is better; the other measures are shares


def score(task: Task) -> None:
    """A task that two configurations have worked on speaks for neither."""
    reader, configurations, tally = OwnReader(task.id), set(), Tally()
    for entry in task.project.ledger.entries(task.id):
        reader.take_event(entry.event, entry.at)
        if isinstance(entry.event, RunStarted):
            configurations.add(entry.event.configuration)
    if len(configurations) != 1:
        return
    for _, part in tally_tasks(moments_of(reader.trace)[0]):
        tally.add(part)
    tally["priced_tasks"], tally["timed_tasks"] = bool(tally["priced_tasks"]), bool(tally["timed_tasks"])
    measures = {name: value for name, terms in RATIOS.items() if (value := tally.ratio(*terms)) is not None}
    measures["verified"] = float(task.state.ended is not None and task.state.ended.status == "verified")
    task.project.ledger.append(NO_TASK, Scored(task.id, configurations.pop(), measures))


def scores(project: Project) -> Iterator[Scored]:
    """Each task's latest, newest first, from all the repository's worktrees."""
    seen = set()
    for entry in project.ledger.newest(Scored, everywhere=True):
        if isinstance(entry.event, Scored) and entry.event.task not in seen:
            seen.add(entry.event.task)
            yield entry.event


def gain(measure: str, before: Sequence[float], after: Sequence[float], confidence: float) -> Interval:
    """By how much a measure got better."""
    if measure in AMOUNTS:
        return mean_change(after, before, confidence)
    return share_change(before, after, confidence)
