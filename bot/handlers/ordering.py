"""Which events wait for which. All others are handled side by side, so one slow look-up holds up nobody else."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.background import Background
from bot.core.ids import UserId
from bot.core.task import Task
from bot.handlers import commands
from bot.slack import buttons, events

Line = tuple[str, ...]


@dataclass(frozen=True)
class Order:
    joins: tuple[Line, ...] = ()
    """It is handled after the earlier events in these lines, and before the later ones."""
    also_awaits: tuple[Line, ...] = ()
    also_delays: tuple[Line, ...] = ()


def order_of(event: events.Event, task: Task | None, bot_user: UserId) -> Order:
    if not task:
        return Order()
    stops = (task.key, "stop")
    match event:
        case events.MessagePosted(post=post) if task.busy and commands.stop_in(post, bot_user, task):
            return Order(((task.key, post.ts),), also_delays=(stops,))
        case events.MessagePosted(post=post):
            return Order(((task.key, post.ts), (task.key, "messages", post.user)))
        case events.MessageEdited(post=post):
            return Order(((task.key, post.ts),))
        case events.MessageDeleted(ts=ts):
            return Order(((task.key, ts),))
        case events.ButtonTapped(button=buttons.Stop()):
            return Order(also_delays=(stops,))
        case events.ButtonTapped(user=user):
            # No Allow overtakes a Stop whose author is still being looked up.
            return Order(((task.key, "taps", user),), also_awaits=(stops,))
    return Order()


class Lines:
    def __init__(self, background: Background) -> None:
        self._background = background
        self._running: defaultdict[Line, set[asyncio.Task[None]]] = defaultdict(set)

    def run(self, order: Order, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        earlier = {each for line in order.joins + order.also_awaits for each in self._running.get(line, ())}

        async def in_turn() -> None:
            if earlier:
                await asyncio.wait(earlier)
            await work()

        def leave(done: asyncio.Task[None]) -> None:
            for line in order.joins + order.also_delays:
                self._running[line].discard(done)
                if not self._running[line]:
                    del self._running[line]

        running = self._background.spawn(in_turn())
        running.add_done_callback(leave)
        for line in order.joins + order.also_delays:
            self._running[line].add(running)
        return running
