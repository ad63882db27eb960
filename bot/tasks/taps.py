"""Buttons. Authority is checked here, at the tap, against the stored card and the identity that Slack signed."""

from bot import clock
from bot.slack.events import Post, Tapped
from bot.state import Request
from bot.tasks import answering, approving, listening, stopping
from bot.tasks.cards import place_of, still_open
from bot.tasks.refusal import Refusal
from bot.tasks.thread import Thread
from bot.views import notes, prompt


async def tapped(thread: Thread, tap: Tapped) -> None:
    if not tap.genuine:
        if await thread.services.audit.of_card(tap.ref.partition(":")[0] or "-"):
            await still_open(thread, tap)  # A slow phone may show a button that its message has since lost.
        raise Refusal(notes.ALTERED_BUTTON, "the button was not on its message")
    match tap.action:
        case "once" | "always" | "reject":
            await approving.decide(thread, tap)
        case "view":
            await approving.show_in_full(thread, tap, await still_open(thread, tap))
        case "answer" | "dismiss" | "use_message":
            await answering.answer(thread, tap)
        case "stop":
            await _stop(thread, tap)
        case "continue":
            await _continue(thread, tap)
        case _:
            await _settle_hold(thread, tap)
    if tap.action != "view" and tap.channel and tap.message_ts and tap.response_url:
        thread.outbox.tapped(tap.channel, tap.message_ts, tap.response_url)


async def _stop(thread: Thread, tap: Tapped) -> None:
    await stopping.check_may_steer(thread, tap.user)
    if tap.ref != str(thread.task.round) or not thread.task.busy:
        raise Refusal(notes.OLD_BUTTON, "the turn had ended")
    stopping.stop(thread, tap.user, place_of(tap))


async def _continue(thread: Thread, tap: Tapped) -> None:
    await listening.check_may_ask(thread, tap.user)
    if thread.task.continuable != tap.ref:
        raise Refusal(notes.OLD_BUTTON, "the task had moved on")
    nudge = Post(ts=f"{tap.at:.6f}", user=tap.user, text=prompt.NUDGE)
    thread.task.add_askers(tap.user)
    listening.enqueue(thread, Request(post=nudge, at=tap.at, nudge=1))


async def _settle_hold(thread: Thread, tap: Tapped) -> None:
    task = thread.task
    authors = [request.post.user for hold in task.holds if hold.id == tap.ref for request in hold.requests]
    if tap.user not in authors:
        await stopping.check_may_steer(thread, tap.user)
    if not (hold := next((hold for hold in task.holds if hold.id == tap.ref), None)):
        raise Refusal(notes.OLD_BUTTON, "the request had been sent or cancelled")
    task.holds.remove(hold)
    if tap.action == "release":
        listening.enqueue(thread, *(request.model_copy(update={"at": clock.now()}) for request in hold.requests))
    else:
        task.last_outcome = task.last_outcome or "aborted-fe"
        thread.say(notes.dropped(tap.user, len(hold.requests)))
