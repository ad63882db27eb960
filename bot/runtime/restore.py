"""Starts from a backup. To the bot that would look like an outage, and it would do again all that was done since."""

from dataclasses import replace

import structlog

from bot import clock
from bot.assistant import errors, replay
from bot.assistant.client import Assistant
from bot.core.change import Change, apply
from bot.core.rules.restoring import Restored, StillRunning
from bot.core.task import Task
from bot.core.turn import ShownText, digest_of
from bot.problems import SetupError
from bot.runtime import dead_cards, operators, unusable
from bot.store import restore, task_json
from bot.store.audit import Entry
from bot.store.database import Database
from bot.store.records import Record, Records
from bot.views import alerts, audit_entry, thread
from bot.views.layout import Display, Layout

log = structlog.get_logger()


async def make_safe_if_restored(database: Database, assistant: Assistant, team: str) -> None:
    if not (backup := await restore.backup_in(database)):
        return
    now, running, kept = clock.now(), {}, set()
    for record in await Records(database.transaction).needing_work(now):
        if task := task_json.load_if_readable(record.state):
            running[task.key] = await _still_running(task, assistant)
            kept |= {card.id for card in task.cards if Restored(backup.at, running[task.key]).keeps(card)}

    def each_task(record: Record) -> tuple[Record, list[Entry]]:
        try:
            before, display = task_json.load(record.state), Display.model_validate_json(record.display)
        except ValueError:
            return record, []  # It is set aside when it is next loaded.
        change = apply(before, Restored(backup.at, running.get(before.key)), now=now)
        assert isinstance(change, Change)
        task = change.task
        rewritten = replace(
            record,
            state=task_json.dump(task),
            display=_display(task, display).model_dump_json(exclude_defaults=True),
            open=record.open or bool(task.requests.held),
            tidy_at=task.tidy_at,
        )
        return rewritten, [audit_entry.entry(team, task, fact, now) for fact in change.audit]

    dead = dead_cards.DeadCards(backup_at=backup.at or now, restored_at=now, open_tasks=list(running), kept=kept)
    documents = {
        f"{operators.NOTE}restored:{now}": alerts.restored(backup.at, backup.unhandled_events),
        dead_cards.DOCUMENT: dead.model_dump_json(),
    }
    gap = audit_entry.gap(team, backup.at, now)
    await restore.rewrite(database, each_task, documents, gap, keep_documents=(unusable.DOCUMENT, operators.DOCUMENT))
    log.warning("started from a backup; what happened since it was made is not in this store")


async def _still_running(task: Task, assistant: Assistant) -> StillRunning | None:
    if not (task.turn and task.session.id):
        return None
    bookmark = task.turn.bookmark
    try:
        page = await assistant.history(task.session.id)
    except (errors.Gone, errors.Rejected):
        return None
    except errors.AssistantError as error:
        raise SetupError(
            f"The store comes from a backup, so Mobilerun must say which of its turns still run, but that failed "
            f"({error}). Nothing was changed. Run `mobilerun-slack doctor`, then start again."
        ) from None
    found = page.snapshot(bookmark)
    if not (found.running and found.reply.from_the_start):
        return None
    # History may leave out a running turn's text.
    reply = found.reply if found.reply.text else await replay.so_far(assistant, task.session.id) or found.reply
    return StillRunning(ShownText(len(reply.text), digest_of(reply.text)), len(reply.files), tuple(found.reply.asks))


def _display(task: Task, before: Display) -> Display:
    """Forgets every message but the open cards, and those that are to be deleted anyway, so no other is edited."""
    display, cards = before.model_copy(update={"layouts": {}}), tuple(map(thread.card_key, task.cards))
    kept = {key: each for key, each in before.posted.messages.items() if each.transient or key.startswith(cards)}
    display.posted.messages = {key: each.model_copy(update={"digest": None}) for key, each in kept.items()}
    if task.turn:
        layout = display.layouts[task.turn.id] = Layout.after(
            None if task.has_an_outside_turn else task.turn.shown_before
        )
        layout.cards = {card.id: 0 for card in task.cards}
    return display
