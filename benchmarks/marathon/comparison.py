"""The two runs side by side, as data and as text."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from holdfast.base.text import one_line
from holdfast.ledger import events as ev

from .arms import Run
from .course import Form
from .meter import alarms, by_step, caught, first_steps, measure

Data = dict[str, Any]

CAVEAT = "A scripted run measures the runtime, not a model's skill: both arms play the same fixed calls."
ROWS = {
    "status": "Outcome",
    "steps": "Steps completed",
    "suites": "Suites passing",
    "mistakes_caught": "Planted mistakes caught",
    "false_alarms": "Refusals and rollbacks elsewhere",
    "compactions": "Compactions or rebuilds",
    "compaction_thrash": "  within 20 steps of the last",
    "loops": "Thrashing loops",
    "loops_ended": "  ended by the runtime",
    "seconds": "Wall time, s",
    "cpu_seconds": "CPU time, s",
    "peak": "Peak prompt",
    "stale": "Stale tokens, peak in one prompt",
    "stale_at_most": "  if all of an opening is stale",
    "stale_in_all": "Stale tokens, over all prompts",
    "tokens": "Total tokens",
    "cost": "Cache-priced input cost",
    "cost_with_output": "  with output",
    "dollars": "Dollars, by the provider's counts",
    "edits_in_context": "Edits in context",
    "failed_calls": "Calls refused",
}
RATIOS = ("tokens", "cost", "cost_with_output", "dollars")


def compare(form: Form, ours: Run, theirs: Run, mistakes: Mapping[str, range]) -> Data:
    data: Data = {
        "version": 1,
        "scripted": bool(mistakes),
        "suites": len(form.suites),
        "mistakes": {name: [steps[0], steps[-1]] for name, steps in mistakes.items()},
        "budget": form.budget,
        "threshold": form.threshold,
        "holdfast": _summary(ours, mistakes),
        "baseline": _summary(theirs, mistakes),
        "other_thresholds": {limit: asdict(measure(events)) for limit, events in theirs.other_thresholds.items()},
    }
    if step := next((step for step, event in by_step(theirs.events) if isinstance(event, ev.UserSaid)), None):
        data["at_early_claim"] = {
            "suites": theirs.suites_at_objection,
            "holdfast": asdict(measure(first_steps(ours.events, step))),
            "baseline": asdict(measure(first_steps(theirs.events, step))),
        }
    return data


def _summary(run: Run, mistakes: Mapping[str, range]) -> Data:
    found = alarms(run.events, mistakes)
    end = next(event for event in reversed(run.events) if isinstance(event, ev.TaskEnded))
    stops = [alarm for alarm in found if alarm.kind != "warning"]
    return asdict(measure(run.events)) | {
        "status": end.status,
        "reason": end.reason,
        "suites": run.suites,
        "seconds": round(run.clock.wall),
        "cpu_seconds": round(run.clock.cpu),
        "mistakes_caught": len(caught(found)) if mistakes else None,
        "false_alarms": sum(not alarm.mistake for alarm in stops) if mistakes else None,
        "alarms": [asdict(alarm) for alarm in found],
    }


def lines(data: Data) -> Iterator[str]:
    ours, theirs = data["holdfast"], data["baseline"]
    yield f"{data['suites']} suites; ceiling {data['budget']:,} tokens; baseline's threshold {data['threshold']:,}.\n"
    yield f"{'':36}{'Holdfast':>14}{'Baseline':>14}{'Ratio':>8}"
    for key, label in ROWS.items():
        if ours[key] is not None or theirs[key] is not None:
            ratio = _ratio(ours, theirs, key) if key in RATIOS else ""
            yield f"{label:36}{_cell(ours[key]):>14}{_cell(theirs[key]):>14}{ratio:>8}".rstrip()
    if early := data.get("at_early_claim"):
        steps, ratio = early["baseline"]["steps"], _ratio(early["holdfast"], early["baseline"], "cost")
        yield f"\nLeft alone, the baseline ends at step {steps}, with {early['suites']} suites passing."
        yield f"The cost ratio over those steps is {ratio}."
    if data["other_thresholds"]:
        yield "\n Threshold  Compactions     Peak    Stale        Cost   Ratio  With output"
    for limit, other in data["other_thresholds"].items():
        sizes = f"{limit:>10,}{other['compactions']:>13}{other['peak']:>9,}{other['stale']:>9,}{other['cost']:>12,}"
        yield f"{sizes}{_ratio(ours, other, 'cost'):>8}{_ratio(ours, other, 'cost_with_output'):>13}"
    yield "\nFrom Holdfast's ledger:"
    for alarm in ours["alarms"]:
        yield f"{alarm['step']:>5}  {alarm['mistake'] or '':22}{alarm['kind']:10}{one_line(alarm['text'], 80)}"
    yield f"\nHoldfast: {one_line(ours['reason'], 200)}\nBaseline: {one_line(theirs['reason'], 200)}"
    if data["scripted"]:
        yield f"\n{CAVEAT}"


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}" if isinstance(value, float) else str(value or "-")


def _ratio(ours: Data, theirs: Data, key: str) -> str:
    return f"{ours[key] / theirs[key]:.2f}" if ours[key] and theirs[key] else "-"
