"""Limits on one invocation, shared by the agent and its helpers."""

import time

from holdfast.config.settings import Budget


class Limits:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.deadline = time.monotonic() + budget.minutes * 60
        self.steps = 0
        self.cost = 0.0

    def spend(self, cost: float | None, steps: int = 1) -> None:
        self.steps += steps
        self.cost += cost or 0

    def seconds_left(self) -> float:
        return max(1.0, self.deadline - time.monotonic())

    def reached(self) -> str | None:
        if self.steps >= self.budget.steps:
            limit = f"{self.budget.steps} steps (--max-steps)"
        elif self.cost >= self.budget.cost:
            limit = f"${self.budget.cost:g} (--max-cost)"
        elif time.monotonic() >= self.deadline:
            limit = f"{self.budget.minutes:g} minutes (--max-minutes)"
        else:
            return None
        return f"It reached the limit of {limit}. `holdfast resume` goes on."
