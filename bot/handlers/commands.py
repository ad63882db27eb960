"""Commands that control a task from its thread. Only a message that is nothing but a command is one."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.assistant import errors
from bot.core import rights
from bot.core.card import Surface
from bot.core.change import Input
from bot.core.ids import SessionId, UserId
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.core.rules.notifying import Say
from bot.core.rules.sessions import LeaveSession, UpdateSession
from bot.core.rules.stopping import Stop
from bot.core.task import Task
from bot.runtime import history
from bot.runtime.month import Month
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import intent, markup
from bot.views import notes, status, usage

MOBILERUN_WITHIN_S, HISTORY_WITHIN_S = 5, 2
_ARGUMENT_CHARS = 100
_COMMAND = re.compile(
    r"[`*_/]*(?:(help|status|new|archive|pin|unpin|devices|screen)[`*_.!?\s]*|(rename|screen)\s*:\s*(\S.*))",
    re.IGNORECASE,
)
_REPORT = re.compile(r"[`*_/]*(usage|audit)(?![^\W_])[\s:]*(?:for\s+|in\s+)?([\w\s`*.,!?/-]{0,30})", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    name: str
    argument: str | None = None

    @property
    def is_private(self) -> bool:
        """Whether it is one of `private_commands.py`."""
        return self.name in ("devices", "screen", "usage", "audit")


def read(text: str) -> Command | None:
    if report := _REPORT.fullmatch(text):
        month = report[2].strip("`*_.!? ")
        # "audit the checkout" is a request, but "audit 2027-13" is a slip that must not spend a turn.
        if Month.read(month) or re.fullmatch(r"[\d\s./-]+", month):
            return Command(report[1].lower(), month or None)
    if not (match := _COMMAND.fullmatch(text)):
        return None
    name, argument = (match[1] or match[2]).lower(), markup.to_plain(match[3] or "", {})[:_ARGUMENT_CHARS]
    return Command(name, (argument.strip("`*_\"'“”‘’<>.!? ") if name == "screen" else argument) or None)


def stop_in(post: Post, bot_user: UserId, task: Task | None = None) -> intent.Stop | None:
    """A word such as "cancel" stops only a busy task, and not where it may be an answer or be about an attachment."""
    said = intent.read_stop(post.text, bot_user)
    if not said or said.literal:
        return said
    asking = task and any(card.ask.questions for card in task.undecided_cards)
    return said if task and task.busy and not (asking or post.files or post.attached) else None


async def stop(
    said: intent.Stop, post: Post, runner: TaskRunner, services: Services, surface: Surface = "thread"
) -> Stop:
    if not runner.task.exists:
        raise Refusal(Reason.NO_TASK)
    actor = await services.authority.stopper(post.user, runner.task, in_the_thread=surface == "thread")
    if rights.may_stop(runner.task, actor) and not runner.task.busy:
        await _notice_any_turn(runner, services)
    return Stop(actor, post.ts, surface, said_more=bool(said.rest or post.files or post.attached))


async def run(command: Command, post: Post, runner: TaskRunner, services: Services) -> Sequence[Input]:
    if command.name == "help":
        raise Refusal(Reason.HELP)
    if not runner.task.exists:
        raise Refusal(Reason.NO_TASK)
    actor = await services.authority.actor(post.user, runner.task, in_the_thread=True)
    if command.name == "status":
        rights.check_may_ask(actor)
        return [Say(await _report(runner, services))]
    leaves = command.name in ("new", "archive")
    change = (
        LeaveSession(actor, post.ts, command.name == "archive") if leaves else UpdateSession(actor, command.argument)
    )
    runner.check(change)  # Before anything is done at Mobilerun.
    if command.name != "new" and (session := runner.task.session.id):
        await _update_session(command, session, services)
    return [change, Say(notes.renamed(command.argument) if command.argument else notes.SESSION_CHANGED[command.name])]


async def _notice_any_turn(runner: TaskRunner, services: Services) -> None:
    """One may have started outside Slack since the watcher last looked."""
    with suppress(errors.AssistantError, TimeoutError):
        async with asyncio.timeout(HISTORY_WITHIN_S):
            await history.follow_any_turn(runner, services.assistant)


async def _report(runner: TaskRunner, services: Services) -> str:
    await _notice_any_turn(runner, services)
    turns, task = await services.meter.up_to_date(runner.task), runner.task
    state = status.line(task, runner.presenter.live_state, services.policy) if task.busy else notes.resting(task.phase)
    return notes.report(state, usage.task_cost(turns, task.turn.id if task.turn else None))


async def _update_session(command: Command, session: SessionId, services: Services) -> None:
    pinned = {"pin": True, "unpin": False}.get(command.name)
    if command.name == "archive":  # An archived session is never listed again, and the answer may get lost.
        await services.meter.read(session)
    try:
        async with asyncio.timeout(MOBILERUN_WITHIN_S):
            updated = await services.assistant.update_session(
                session, title=command.argument, pinned=pinned, archive=command.name == "archive"
            )
    except errors.Gone:
        if command.name != "archive":
            raise Refusal(Reason.NO_SESSION) from None
    except errors.AccountProblem as problem:
        raise Refusal(Reason.ACCOUNT, problem=problem.obstacle) from None
    except errors.AssistantError as error:
        running = command.name == "archive" and isinstance(error, errors.TurnInFlight)
        raise Refusal(Reason.STOP_FIRST if running else Reason.MOBILERUN_FAILED, said=error.reason) from None
    except TimeoutError:
        raise Refusal(Reason.MOBILERUN_FAILED) from None
    else:
        if updated:
            await services.meter.count(updated)
