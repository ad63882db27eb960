"""Ends a turn: its final text, its files, its cards, and what comes next."""

import asyncio
from collections.abc import Sequence

import structlog

from bot import clock, metrics
from bot.assistant.reply import Reply
from bot.slack import markdown
from bot.slack.events import Post
from bot.state import Ending, Hold, Place, Request, Turn
from bot.tasks import cards, files_out
from bot.tasks.thread import Thread
from bot.views import endings, notes, prompt, reply

MOST_NUDGES = 2
# After these, a message that was written beforehand must not restart the work by itself.
_NEEDS_A_PERSON = ("session-lost", "aborted-budget", "aborted-hard-limit")

log = structlog.get_logger()


async def conclude(
    thread: Thread, turn: Turn, outcome: str | None, history: Reply | None, reasons: Sequence[str] = ()
) -> None:
    task, transcript, ended_at = thread.task, thread.transcript, clock.now()
    text, incomplete = transcript.conclude(history)
    outcome = transcript.outcome(outcome) or _guess(thread, turn)
    for ask in history.asks if history else []:
        if not ask.open and outcome == "completed":
            cards.sighted(thread, turn, ask)
    for card in task.open_cards:
        cards.no_longer_awaited(thread, card, "stopped" if turn.stopped_by else "ended")
    thread.redraw()
    if files_out.unshared(thread, turn):
        await asyncio.wait([thread.ensure("files", lambda: files_out.share_all(thread, turn))])
    if outcome != "completed" or incomplete or not text:
        text = await _never_less_than_is_shown(thread, turn, text, incomplete=incomplete)
    died_at_birth = (
        outcome == "error"
        and bool(turn.requests)
        and not (text or transcript.used_tools or turn.seen_cards or turn.stopped_by)
    )
    nudges = max((request.nudge for request in turn.requests), default=0)
    thread.note_trouble(None)
    if died_at_birth and nudges < MOST_NUDGES:
        _nudge(thread, turn, nudges + 1)
    else:
        _record_ending(
            thread,
            turn,
            Ending(
                outcome="stillborn" if died_at_birth else outcome,
                seconds=ended_at - turn.started_at,
                text=text,
                incomplete=incomplete,
                sources=transcript.sources,
                reasons=list(dict.fromkeys(filter(None, [transcript.error_text, *reasons]))),
            ),
        )
    if outcome == "session-lost":
        task.leave_session(lost=True)
    elif session := task.session:
        thread.ensure(f"exhaustion:{turn.id}", lambda: _mention_exhaustion(thread, session))
    transcript.follow(None)
    thread.services.slots.freed()
    thread.changed()


def _guess(thread: Thread, turn: Turn) -> str:
    """History gives only the outcome of a session's latest turn, and not always that."""
    stream = thread.transcript.stream
    if turn.stopped_by:
        return "aborted-fe"
    return (
        "error"
        if stream and stream.failed
        else "completed"
        if stream and stream.finished and not stream.aborted
        else "ended"
    )


async def _never_less_than_is_shown(thread: Thread, turn: Turn, text: str, *, incomplete: bool) -> str:
    """After a restart Slack may show text that Mobilerun has lost. Blanks in its place leave it standing."""
    if finding := thread.working_on("shown"):
        await asyncio.wait(finding)
    shown = thread.transcript.already_shown or 0
    lacks_its_start = incomplete and not thread.transcript.text
    if not shown or (len(text) >= shown and not lacks_its_start):
        return text
    if shown > turn.places[-1].start:
        turn.places = [*turn.places, Place(start=shown)]
    return " " * shown + (text if lacks_its_start else "")


def _nudge(thread: Thread, turn: Turn, number: int) -> None:
    """The request is in the session already, so sending it again would double it."""
    task, asked = thread.task, turn.requests[-1]
    task.turns.remove(turn)
    if not task.waiting:
        task.waiting = [
            Request(post=Post(ts=asked.post.ts, user=asked.post.user, text=prompt.NUDGE), at=asked.at, nudge=number)
        ]


def _record_ending(thread: Thread, turn: Turn, ending: Ending) -> None:
    task = thread.task
    turn.places = reply.with_room(turn.places, ending.text)
    has_a_last_message = markdown.page("", ending.text[turn.places[-1].start :])
    ending.as_footer = bool(has_a_last_message) and not endings.needs_a_message(ending)
    turn.ending, turn.bookmark.prompt = ending, None
    for request in turn.requests:
        request.post = Post(ts=request.post.ts, user=request.post.user, text="")
    task.round, task.last_outcome, task.active_at = task.round + 1, ending.outcome, clock.now()
    if endings.failed(ending.outcome) and not task.unreachable:
        if task.waiting and not turn.stopped_by and ending.outcome in _NEEDS_A_PERSON:
            task.holds.append(Hold(obstacle="interrupted", requests=task.waiting))
            task.waiting = []
        task.continuable = None if task.waiting else turn.id
    label = ending.outcome if endings.is_known(ending.outcome) else "unknown"
    metrics.turns.labels(label).inc()
    log.info("a turn ended", outcome=label, seconds=round(ending.seconds, 1))


async def _mention_exhaustion(thread: Thread, session: str) -> None:
    task = thread.task
    if (
        not task.exhausted
        and await thread.services.exhaustion.is_exhausted(session)
        and task.session == session
        and not task.exhausted
    ):
        task.exhausted, task.continuable = True, None
        thread.say(notes.EXHAUSTED)
