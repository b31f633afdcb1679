"""Gives each line a worth, with no knowledge of the tool that printed it.

A line is worth what it signals itself, plus what reaches it from signals nearby and from the end of a failed command.
Distance is counted in characters, since those are what the budget buys.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import exp

from holdfast.diagnostics.rows import Row
from holdfast.diagnostics.signals import Kind, Signal, judge, shapes
from holdfast.diagnostics.stream import unlabelled

# (share, reach in characters)
BELOW_SIGNAL = 0.9, 1500
ABOVE_SIGNAL = 0.6, 400
ABOVE_END = 0.7, 2000
BELOW_START = 0.7, 2000

OUTSIDE_FAILED_STEP = 0.2
FAR_FROM_END = 0.6
RED = 0.3
OWN = 0.5
KIND_WORTH = {Kind.ROUTINE: 0.15, Kind.WARNING: 0.5, Kind.LIBRARY_FRAME: 0.6, Kind.STEP_PASSED: 0.2}
SAME_CAUSE = 0.03


def rank(rows: Sequence[Row], reported: Mapping[int, int], *, from_start: bool = False) -> list[float]:
    """`reported` maps the line where a tool's report starts to how many with the same cause came before it."""
    forms = shapes(unlabelled("".join(["\n" + row.text[:500] for row in rows])))[1:]
    totals = Counter(forms)
    judged = {form: judge(form) for form in totals}
    signals = [judged[form] for form in forms]
    repeats = _repeats(forms)
    ends, focus = _failed_steps(rows, signals)
    focus = [a * b for a, b in zip(focus, _new_causes(rows, signals, reported), strict=True)]
    sizes = _sizes(rows, signals)

    nearness = _spread(ends, sizes, (1 - FAR_FROM_END, 20_000), upward=True)
    sources = [
        (1.3 if reported.get(row.number) == 0 else _strength(row, signal, totals[form], repeat))
        * weight
        * (FAR_FROM_END + near)
        for row, signal, form, repeat, weight, near in zip(rows, signals, forms, repeats, focus, nearness, strict=True)
    ]
    below = _spread(sources, sizes, BELOW_SIGNAL)
    above = _spread(sources, sizes, ABOVE_SIGNAL, upward=True)
    edge = _spread(ends, sizes, ABOVE_END, upward=True)
    if from_start:
        edge = list(map(max, edge, _spread([1.0] + [0.0] * (len(rows) - 1), sizes, BELOW_START)))
    return [
        (OWN * sources[i] + max(below[i], above[i]) + edge[i])
        * KIND_WORTH.get(signals[i].kind, 1.0)
        * min(1.0, 2 * focus[i])
        / (1 + repeats[i] / 4)
        for i in range(len(rows))
    ]


def _strength(row: Row, signal: Signal, total: int, repeat: int) -> float:
    strength = min(1.0, signal.strength + RED * (row.red and signal.kind is Kind.PLAIN))
    return strength / (1 + repeat / 2) / (1 + min(total, 40) / 40 * (strength < 1))


def _repeats(forms: Sequence[str]) -> list[int]:
    """For each line, how many of its shape came before it."""
    seen: dict[str, int] = {}
    repeats = []
    for form in forms:
        repeats.append(seen.get(form, 0))
        seen[form] = repeats[-1] + 1
    return repeats


def _sizes(rows: Sequence[Row], signals: Sequence[Signal]) -> list[int]:
    """How far each line carries a reader from a signal. Routine lines show that the subject has changed."""
    sizes, previous = [], 0
    for row, signal in zip(rows, signals, strict=True):
        skipped, previous = row.number - previous - 1, row.number
        extra = 1500 if signal.kind in (Kind.STEP, Kind.STEP_PASSED) else 150 * (signal.kind is Kind.ROUTINE)
        sizes.append(min(len(row.text), 200) + 1 + extra + 80 * skipped)
    return sizes


def _failed_steps(rows: Sequence[Row], signals: Sequence[Signal]) -> tuple[list[float], list[float]]:
    """Where failed commands end, and how much each line counts. A log of several commands shows which failed."""
    ends, focus = [0.0] * len(rows), [OUTSIDE_FAILED_STEP] * len(rows)
    start, stepped, any_failed = 0, False, False
    for index, signal in enumerate(signals):
        if signal.kind in (Kind.STEP, Kind.STEP_PASSED):
            start, stepped = index, True
        elif signal.kind is Kind.STEP_FAILED:
            ends[index] = 1.0
            if stepped:
                focus[start : index + 1] = [1.0] * (index + 1 - start)
                start, any_failed = index, True
    if not any_failed:
        ends[-1] = 1.0
        return ends, [1.0] * len(rows)
    ends[-1] = max(ends[-1], 0.3)
    return ends, focus


def _new_causes(rows: Sequence[Row], signals: Sequence[Signal], reported: Mapping[int, int]) -> list[float]:
    """Low for the lines of a report whose cause an earlier report has. A report runs to the next, where one follows."""
    weights = [1.0] * len(rows)
    starts = [index for index, row in enumerate(rows) if row.number in reported]
    length = 1
    for start, following in zip(starts, [*starts[1:], len(rows) + 200], strict=False):
        length = following - start if following - start < 200 else min(length, len(rows) - start - 1)
        if reported[rows[start].number]:
            weights[start : start + length] = [SAME_CAUSE] * len(weights[start : start + length])
    return weights


def _spread(
    sources: Sequence[float], sizes: Sequence[int], flow: tuple[float, int], upward: bool = False
) -> list[float]:
    """The strongest pull on each line from the sources on one side of it."""
    share, reach = flow
    pulls, pull = [0.0] * len(sources), 0.0
    for index in reversed(range(len(sources))) if upward else range(len(sources)):
        pull *= exp(-sizes[index] / reach)
        if sources[index] > pull:
            pull = sources[index]
        pulls[index] = pull * share
    return pulls
