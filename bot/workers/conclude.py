"""Ends a turn, once its final text is known and its files are shared."""

import structlog

from bot import clock, metrics
from bot.assistant.history import Snapshot
from bot.core.rules.cards import HistoryShowedCards
from bot.core.rules.sessions import ContextUsedUp
from bot.core.rules.turns import TurnEnded
from bot.core.turn import FinalReply
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.runtime.transcript import Transcript
from bot.views import endings
from bot.workers.files_out import FileSharer

log = structlog.get_logger()


async def conclude(
    runner: TaskRunner,
    services: Services,
    files: FileSharer,
    reported: str | None,
    snapshot: Snapshot | None,
    refusal: str,
) -> None:
    turn, transcript, ended_at = runner.task.turn, runner.live.transcript, clock.now()
    assert turn
    text, incomplete = transcript.conclude(snapshot.reply if snapshot else None)
    outcome = transcript.outcome(reported) or ("aborted-fe" if turn.stopped_by else _from_stream(transcript))
    runner.presenter.redraw()
    await files.share_all()
    reply = FinalReply(text, 0, incomplete, transcript.sources)
    if outcome != "completed" or incomplete or not text:
        await runner.presenter.until_caught_up()
        reply = _never_less_than_is_shown(reply, transcript)
    notes = [note.text for note in snapshot.notes] if snapshot else []
    reasons = tuple(dict.fromkeys(filter(None, [transcript.error_text, *notes, refusal])))
    no_output = outcome == "error" and not (text or reply.starts_at or transcript.used_tools)
    runner.live.note_trouble(None)
    # A turn that failed, or whose outcome a later turn has replaced, may still have taken a decision first.
    resolved = HistoryShowedCards(turn.id, tuple(snapshot.reply.resolved if snapshot else ()), False, raise_new=False)
    stored = runner.commit(resolved, TurnEnded(turn.id, outcome, ended_at, reply, reasons, no_output))
    for each in (each for each in runner.task.ended if each.id == turn.id):
        label = each.result.outcome if endings.is_known(each.result.outcome) else "unknown"
        metrics.turns.labels(label).inc()
        log.info("a turn ended", outcome=label, seconds=round(each.seconds, 1))
    session = (await stored).task.session
    if session.id and session.stage != "exhausted" and not services.session_list.failure:
        await services.session_list.refreshed()  # The turn is over and shown, and the next one is another job.
        if (listed := services.session_list.sessions.get(session.id)) and listed.context_exhausted_at:
            runner.commit(ContextUsedUp(session.id))


def _from_stream(transcript: Transcript) -> str:
    """History gives only the outcome of a session's latest turn, and not always that."""
    stream = transcript.stream
    if stream and stream.failed:
        return "error"
    return "completed" if stream and stream.finished and not stream.aborted else "ended"


def _never_less_than_is_shown(reply: FinalReply, transcript: Transcript) -> FinalReply:
    """After a restart Slack may show text that Mobilerun has lost. That text is left standing."""
    shown, lacks_its_start = transcript.already_shown or 0, reply.incomplete and not transcript.text
    if not shown or (len(reply.text) >= shown and not lacks_its_start):
        return reply
    return FinalReply(reply.text if lacks_its_start else "", shown, reply.incomplete, reply.sources)
