"""Hands out Slack's budgets, most urgent first. Every call to the Web API passes through here."""

import asyncio
from bisect import insort
from collections.abc import Iterable
from dataclasses import dataclass

from bot import clock, metrics
from bot.slack.budget import Bucket, Priority, Window

POST = "chat.postMessage"
PUBLISH_HOME = "views.publish"
COSMETIC_PATIENCE_S = 30


@dataclass(frozen=True)
class Claim:
    method: str
    channel: str
    priority: Priority
    since: float
    not_before: float = 0
    spends: bool = True
    """If False, the claim is granted when there is budget, but uses none."""

    @property
    def rank(self) -> tuple[int, float]:
        """By priority, then oldest first. A cosmetic claim ranks as a live one made later, so it never starves."""
        if self.priority is Priority.COSMETIC:
            return Priority.LIVE, self.since + COSMETIC_PATIENCE_S
        # After a crowd has opened Home, most of it has left again.
        newest_first = self.priority is Priority.VISITOR or self.method == PUBLISH_HOME
        return self.priority, -self.since if newest_first else self.since


Ticket = asyncio.Future[Claim | None]


class Scheduler:
    def __init__(self) -> None:
        self._queues: dict[tuple[str, str], _Queue] = {}
        self._spent_until: float | None = None

    def assume_spent(self) -> None:
        """Allow no burst at first. Call it when taking over from a process whose recent calls are unknown."""
        self._spent_until = clock.monotonic()
        self._queues = {key: queue for key, queue in self._queues.items() if queue.waiting}

    def ask(self, claims: Iterable[Claim]) -> Ticket:
        """Resolves to the first of the claims that fits its budget. Cancel or resolve it to withdraw."""
        loop = asyncio.get_running_loop()
        ticket: Ticket = loop.create_future()
        preferred, *others = sorted(claims, key=lambda claim: claim.not_before)
        self._queue(preferred.method, preferred.channel).add(preferred, ticket)
        for claim in others:  # After the first has been tried: if the process is late, they are all due at once.
            loop.call_soon(self._queue(claim.method, claim.channel).add, claim, ticket)
        return ticket

    def sending(self, method: str) -> None:
        if (queue := self._queues.get((method, ""))) and isinstance(queue.budget, Window):
            queue.budget.sending(clock.monotonic())

    def refused(self, method: str, channel: str, retry_after_s: float) -> None:
        self._queue(method, channel).budget.refused(clock.monotonic(), retry_after_s)

    def _queue(self, method: str, channel: str) -> "_Queue":
        key = (method, channel if method == POST else "")
        if key not in self._queues:
            if method == POST:
                self._queues[key] = _Queue(Bucket(self._spent_until))
            else:
                window, loop = Window(method, self._spent_until), asyncio.get_running_loop()
                metrics.budget_used.labels(method).set_function(lambda: window.used(loop.time()))
                self._queues[key] = _Queue(window)
        return self._queues[key]


class _Queue:
    def __init__(self, budget: Window | Bucket) -> None:
        self.budget = budget
        self.waiting: list[tuple[Claim, Ticket]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._about_to_serve = False

    def add(self, claim: Claim, ticket: Ticket) -> None:
        insort(self.waiting, (claim, ticket), key=lambda entry: entry[0].rank)
        if not self._about_to_serve:
            self._about_to_serve = True
            asyncio.get_running_loop().call_soon(self._serve)

    def _serve(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._about_to_serve = False
        now = clock.monotonic()
        wake_at = []
        self.waiting = [entry for entry in self.waiting if not entry[1].done()]
        growing = sum(claim.priority is Priority.LIVE for claim, _ in self.waiting)
        for claim, ticket in self.waiting:
            if ticket.done():
                continue
            if claim.not_before > now:
                wake_at.append(claim.not_before)
            elif (ready_at := self.budget.ready_at(claim.priority, now)) > now:
                wake_at.append(ready_at)
                break  # If this claim has no budget, no lower-ranked claim has any.
            else:
                ticket.set_result(claim)
                if not claim.spends:
                    wake_at.append(now + 0.02)  # Give its owner time to spend before the next claim is granted.
                    break
                self.budget.spend(claim.priority, now, growing)
        if wake_at:
            self._timer = asyncio.get_running_loop().call_later(max(min(wake_at) - now, 0.001), self._serve)
