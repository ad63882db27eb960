"""Which events wait for which. All others are handled side by side, so one slow look-up holds up nobody else."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.background import Background
from bot.core.ids import UserId
from bot.core.post import Post
from bot.core.task import Task
from bot.handlers import commands
from bot.slack import buttons, events, intent, markup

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
    vetoes, starts, housekeeping = (task.key, "vetoes"), (task.key, "starts"), (task.key, "commands")
    match event:
        case events.MessagePosted(post=post) if intent.read_stop(post.text, bot_user):
            # A Stop waits for nothing, unless what it is to stop may be among the events before it.
            return Order(((task.key, post.ts),), also_awaits=() if task.busy else (starts,), also_delays=(vetoes,))
        case events.MessagePosted(post=post):
            command = commands.read(markup.without_address(post.text, bot_user))
            if command and command.is_private:  # It may take seconds, and no other event depends on it.
                return Order(((task.key, post.ts),))
            return Order(
                ((task.key, post.ts), (task.key, "messages", post.user)),
                also_awaits=(housekeeping,) if task.exists else (starts,),
                also_delays=(housekeeping,) if command else (starts,),
            )
        case events.MessageEdited(post=Post(ts=ts)) | events.MessageDeleted(ts=ts):
            return Order(((task.key, ts),))
        case events.ButtonTapped(button=buttons.Stop()):
            return Order(also_delays=(vetoes,))
        case events.ButtonTapped(button=buttons.Choice(action="reject")):
            return Order(((task.key, "taps", event.user),), also_delays=(vetoes,))
        case events.ButtonTapped(button=buttons.Continue() | buttons.Held() | buttons.Rejection()):
            return Order(((task.key, "taps", event.user),), also_delays=(starts,))
        case events.ButtonTapped(button=buttons.Choice() | buttons.Submit() | buttons.UseMessage()):
            # No Allow overtakes a Stop or a Reject whose author is still being looked up.
            return Order(((task.key, "taps", event.user),), also_awaits=(vetoes,))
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
