"""Confidence intervals, so that noise is not taken for a change."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, inf, sqrt
from statistics import NormalDist, fmean, variance


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


def share(hits: float, total: int, confidence: float = 0.95) -> Interval:
    """Wilson's interval."""
    z, part = _z(confidence), hits / total
    middle, scale = part + z * z / (2 * total), 1 + z * z / total
    half = z * sqrt(part * (1 - part) / total + (z / (2 * total)) ** 2)
    return Interval(part, max((middle - half) / scale, 0), min((middle + half) / scale, 1))


def share_change(before: Sequence[float], after: Sequence[float], confidence: float = 0.95) -> Interval:
    """The change in the mean of values from 0 to 1, by Newcombe's method."""
    old, new = (share(sum(values), len(values), confidence) for values in (before, after))
    change = new.value - old.value
    down, up = hypot(new.value - new.low, old.high - old.value), hypot(new.high - new.value, old.value - old.low)
    return Interval(change, change - down, change + up)


def mean_change(before: Sequence[float], after: Sequence[float], confidence: float = 0.95) -> Interval:
    """The change in the mean of any values, by Welch's method. One value has no spread to judge by."""
    change = fmean(after) - fmean(before)
    if (freedom := min(len(before), len(after)) - 1) < 1:
        return Interval(change, -inf, inf)
    z = _z(confidence)
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    half = t * sqrt(variance(before) / len(before) + variance(after) / len(after))
    return Interval(change, change - half, change + half)


def _z(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)
