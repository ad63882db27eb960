"""What is wrong that an operator must put right. The log, the metrics and `/healthz` all show it from here."""

import asyncio
from typing import Literal, NamedTuple, get_args

import structlog

from bot import metrics

Problem = Literal[
    "no-credits",
    "bad-key",
    "forbidden",
    "mobilerun-down",
    "session-list",
    "budget-low",
    "budget-used-up",
    "scopes",
    "approvers",
    "set-aside",
]

log = structlog.get_logger()


class Alert(NamedTuple):
    problem: Problem
    task: str = ""
    """For a problem that each task can have by itself."""


class Alerts:
    def __init__(self) -> None:
        self.active: dict[Alert, str] = {}
        """Each with what to do about it. `/healthz` shows that to anyone, so it names no person, task or amount."""
        self.checked = set[Alert]()
        """Those that this process has seen to be present or absent."""
        self.changed = asyncio.Event()
        for problem in get_args(Problem):
            metrics.problems.labels(problem).set(0)

    @property
    def by_problem(self) -> dict[Problem, str]:
        return {alert.problem: advice for alert, advice in self.active.items()}

    def report(self, problem: Problem, advice: str | None, task: str = "") -> None:
        """None means that it is known not to be so."""
        alert = Alert(problem, task)
        if alert in self.checked and self.active.get(alert) == advice:
            return
        if advice:
            self.active[alert] = advice
            log.warning("an operator is needed", problem=problem, advice=advice, task=task or None)
        elif self.active.pop(alert, None):
            log.info("a problem is over", problem=problem, task=task or None)
        self.checked.add(alert)
        metrics.problems.labels(problem).set(problem in self.by_problem)
        self.changed.set()
