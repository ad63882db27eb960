"""What is wrong that an operator must put right. The log, the metrics and `/healthz` all show it from here."""

import asyncio
from typing import Literal, get_args

import structlog

from bot import metrics

Problem = Literal[
    "no-credits", "bad-key", "forbidden", "scopes", "mobilerun-down", "slack-down", "approvers", "too-large"
]

log = structlog.get_logger()


class Alerts:
    def __init__(self) -> None:
        self.active: dict[Problem, str] = {}
        """Each with what to do about it."""
        self.checked = set[Problem]()
        """Those that this process has seen to be present or absent."""
        self.changed = asyncio.Event()
        for problem in get_args(Problem):
            metrics.problems.labels(problem).set(0)

    def report(self, problem: Problem, advice: str | None) -> None:
        """None means that it is known not to be so."""
        if problem in self.checked and self.active.get(problem) == advice:
            return
        if advice:
            self.active[problem] = advice
            log.warning("an operator is needed", problem=problem, advice=advice)
        elif self.active.pop(problem, None):
            log.info("a problem is over", problem=problem)
        self.checked.add(problem)
        metrics.problems.labels(problem).set(bool(advice))
        self.changed.set()
