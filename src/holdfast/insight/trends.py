"""The latest week against the weeks before it, and the user's thresholds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from holdfast.insight.metrics import HIGHER_IS_BETTER, RATIOS, Tally

BASELINE_WEEKS = 4
ENOUGH = 5  # edits or tasks on each side


@dataclass(frozen=True)
class Trend:
    """`decline` is the change for the worse, as a share of the baseline; it is negative for an improvement."""

    metric: str
    week: str
    latest: float
    baseline: float
    decline: float


def trends_of(weeks: Mapping[date, Tally]) -> list[Trend]:
    if len(weeks) < 2:
        return []
    *earlier, week = sorted(weeks)
    latest, baseline = weeks[week], Tally()
    for monday in earlier[-BASELINE_WEEKS:]:
        baseline.add(weeks[monday])
    trends = []
    for name, (part, whole) in RATIOS.items():
        cases = "tasks" if name == "stale_share" else whole
        if min(latest[cases], baseline[cases]) >= ENOUGH and latest[whole] and baseline[whole]:
            now, then = latest[part] / latest[whole], baseline[part] / baseline[whole]
            worse = then - now if name in HIGHER_IS_BETTER else now - then
            trends.append(Trend(name, week.isoformat(), now, then, worse / (then or now or 1)))
    return trends


@dataclass(frozen=True)
class Thresholds:
    least: Mapping[str, float]
    most: Mapping[str, float]
    decline: float | None

    def crossed(self, tally: Tally, trends: list[Trend]) -> Iterator[str]:
        for word, sign, limits in (("under", -1, self.least), ("over", 1, self.most)):
            for name, limit in limits.items():
                if (value := tally.ratio(*RATIOS[name])) is not None and sign * value > sign * limit:
                    yield f"{name} is {value:.3g}, {word} {limit:g}"
        for trend in trends:
            if self.decline is not None and trend.decline > self.decline:
                yield f"{trend.metric} went from {trend.baseline:.3g} to {trend.latest:.3g} in the week of {trend.week}"

    def unjudged(self, tally: Tally, trends: list[Trend]) -> list[str]:
        """Thresholds that the record has too little for."""
        unknown = [name for name in {**self.least, **self.most} if tally.ratio(*RATIOS[name]) is None]
        return unknown + ["--max-decline"] * (self.decline is not None and not trends)
