"""Commands that control a task from its thread. Only a message that is nothing but a command is one."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass

from bot import clock
from bot.assistant import errors
from bot.slack import markup
from bot.slack.events import Said
from bot.tasks import stopping
from bot.tasks.obstacles import obstacle
from bot.tasks.refusal import Refusal
from bot.tasks.thread import Thread
from bot.views import endings, notes, status

MOBILERUN_WITHIN_S = 5
_TITLE_CHARS = 100
_COMMAND = re.compile(
    r"[`*_/]*(?:(help|status|stop|new|archive|pin|unpin)[`*_.!?\s]*|(rename)\s*:\s*(\S.*))", re.IGNORECASE
)


@dataclass(frozen=True)
class Command:
    name: str
    title: str | None = None


def read(text: str) -> Command | None:
    if not (match := _COMMAND.fullmatch(text)):
        return None
    return Command((match[1] or match[2]).lower(), markup.to_plain(match[3], {})[:_TITLE_CHARS] if match[3] else None)


async def run(thread: Thread, command: Command, event: Said) -> None:
    task, user = thread.task, event.post.user
    if command.name == "help":
        raise Refusal(notes.HELP)
    if not task.starter:
        raise Refusal(notes.NO_TASK)
    if command.name == "stop" and not (task.busy or task.holds):
        raise Refusal(notes.NOTHING_TO_STOP)
    if command.name == "status" and (user in task.askers or await thread.services.authority.may_ask(user)):
        return await _report(thread)
    await stopping.check_may_steer(thread, user)
    if command.name == "stop":
        return stopping.stop(thread, user, "thread", typed_at=event.post.ts)
    if command.name in ("new", "archive") and task.busy:
        raise Refusal(notes.STOP_FIRST)
    if command.name != "new":
        await _update_session(thread, command)
    if command.name in ("new", "archive"):
        task.leave_session(lost=False)
        task.continuable, task.archived, task.active_at = None, command.name == "archive", clock.now()
        task.read_up_to = event.post.ts
    task.title = command.title or task.title
    return thread.say(notes.renamed(command.title) if command.title else notes.SESSION_CHANGED[command.name])


async def _report(thread: Thread) -> None:
    task, session = thread.task, None
    with suppress(errors.AssistantError, TimeoutError):
        async with asyncio.timeout(MOBILERUN_WITHIN_S):
            session = await thread.services.assistant.session(task.session) if task.session else None
    state = status.line(task, thread.moment, thread.services.policy) if task.busy else notes.resting(status.phase(task))
    thread.say(notes.report(state, session.cost_usd if session else None))


async def _update_session(thread: Thread, command: Command) -> None:
    if not thread.task.session:
        if command.name in ("pin", "unpin"):
            raise Refusal(notes.NO_SESSION)
        return
    try:
        async with asyncio.timeout(MOBILERUN_WITHIN_S):
            await thread.services.assistant.update_session(
                thread.task.session,
                title=command.title,
                pinned={"pin": True, "unpin": False}.get(command.name),
                archive=command.name == "archive",
            )
    except errors.Gone:
        if command.name != "archive":
            raise Refusal(notes.NO_SESSION) from None
    except errors.TurnInFlight:
        raise Refusal(notes.STOP_FIRST if command.name == "archive" else notes.MOBILERUN_FAILED) from None
    except errors.AccountProblem as problem:
        raise Refusal(endings.ACCOUNT[obstacle(problem)]) from None
    except (errors.AssistantError, TimeoutError):
        raise Refusal(notes.MOBILERUN_FAILED) from None
