"""Applies one stored event to its task, and tells the person if it was refused."""

import structlog

from bot import clock
from bot.slack import blocks, markup
from bot.slack.api import SlackError
from bot.slack.events import Commanded, Deleted, Edited, Event, Post, Said, Tapped
from bot.tasks import commands, listening, taps
from bot.tasks.cards import place_of
from bot.tasks.home import Home
from bot.tasks.refusal import Refusal
from bot.tasks.sending import STALE_AFTER_S
from bot.tasks.thread import Thread
from bot.views import notes

log = structlog.get_logger()


async def handle(thread: Thread, event: Event, home: Home) -> None:
    try:
        match event:
            case Said():
                await listening.said(thread, event)
            case Edited():
                listening.edited(thread, event)
            case Deleted():
                listening.deleted(thread, event)
            case Tapped():
                if event.action == "once" and not event.channel and home.just_moved(event.user, event.ref):
                    raise Refusal(notes.JUST_MOVED, "the card had just moved")
                await taps.tapped(thread, event)
            case Commanded():
                await _commanded(thread, event, home)
    except Refusal as refusal:
        _refuse(thread, event, refusal)
    except SlackError as error:
        log.warning("a look-up failed", code=error.code)
        _refuse(thread, event, Refusal(notes.LOOKUP_FAILED, "a look-up failed"))
    except Exception:
        log.exception("an event could not be handled", kind=event.kind)
        _refuse(thread, event, Refusal(notes.WENT_WRONG, "an error in the bot"))


async def _commanded(thread: Thread, event: Commanded, home: Home) -> None:
    text = markup.without_address(event.text, thread.services.identity.bot_user)
    if not text:
        return _respond(thread, event, notes.YOUR_TASKS, await home.task_list(event.user))
    if commands.read(text):
        raise Refusal(notes.HELP)
    await listening.check_may_ask(thread, event.user)
    if clock.now() - event.at > STALE_AFTER_S:
        return thread.say(notes.command_missed(text), to=event.user)
    # Addressed to the bot, so that it may open with somebody's name.
    request = Post(ts="", user=event.user, text=f"<@{thread.services.identity.bot_user}> {text}")
    listening.check_length(request)
    thread.task.opening = request
    return thread.changed()


def _refuse(thread: Thread, event: Event, refusal: Refusal) -> None:
    match event:
        case Tapped():
            if refusal.reason:
                card = thread.task.card(event.ref.partition(":")[0]) or refusal.about
                thread.record("refused", card, event.user, event.action, place_of(event), refusal.reason)
            thread.whisper(event.user, refusal.note, event.channel, event.thread_ts)
        case Said() | Edited():
            # Slack shows a private note inside a thread only if the thread already has replies.
            thread.whisper(
                event.post.user, refusal.note, event.channel, None if event.post.ts == event.root else event.root
            )
        case Commanded():
            _respond(thread, event, refusal.note, [blocks.section(refusal.note)])


def _respond(thread: Thread, event: Commanded, text: str, shown: list[blocks.Block]) -> None:
    async def respond() -> None:
        await thread.services.slack.respond(event.response_url, response_type="ephemeral", text=text, blocks=shown)

    thread.services.background.spawn(respond())
