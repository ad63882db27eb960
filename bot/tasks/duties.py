"""The work that a task's record calls for. A restart loads the record and asks this, and nothing more."""

from functools import partial

from bot import clock
from bot.slack.events import Said
from bot.tasks import approving, delivery, files_in, files_out, following
from bot.tasks.sending import Sender
from bot.tasks.thread import Thread
from bot.views import notes
from bot.views.thread import OPENING_KEY

DELIVERY = "delivery"


def start_what_is_due(thread: Thread) -> None:
    task, turn = thread.task, thread.task.turn
    if turn and thread.transcript.already_shown is None:
        thread.ensure("shown", partial(following.find_what_is_shown, thread, turn))
    if task.busy:
        thread.ensure("turns", partial(_run_turns, thread))
    elif task.queued:  # Cancelled after a restart, before its sender had resumed.
        Sender(thread).leave_queue()
    if turn and files_out.unshared(thread, turn):
        thread.ensure("files", partial(files_out.share_all, thread, turn))
    for card in task.open_cards:
        if card.decision:
            thread.ensure(f"{DELIVERY}:{card.id}", partial(delivery.deliver, thread, card))
        if card.ask.approval and not card.approvers_found:
            thread.ensure(f"approvers:{card.id}", partial(approving.find_approvers, thread, card))
    if task.opening and thread.outbox.ts_of(OPENING_KEY):
        thread.ensure("opening", partial(_start_in_opened_thread, thread))
    if not task.busy and task.tidy_at is not None and task.tidy_at <= clock.now():
        thread.ensure("tidying", partial(_tidy, thread))


async def _run_turns(thread: Thread) -> None:
    while thread.task.busy:
        stream = None if thread.task.turn else await Sender(thread).start_turn()
        if turn := thread.task.turn:
            await following.Follower(thread, turn).follow(stream)


async def _start_in_opened_thread(thread: Thread) -> None:
    """From here on, a slash command's task is like any other: a message that mentions the bot."""
    task, root = thread.task, thread.outbox.ts_of(OPENING_KEY)
    assert task.opening and root
    said = Said(channel=task.channel, root=root, post=task.opening.model_copy(update={"ts": root}), mentioned=True)
    await thread.services.inbox.add(said.identity, said.task, said.model_dump_json())
    task.opening = None
    thread.changed()


async def _tidy(thread: Thread) -> None:
    task = thread.task
    if task.holds:
        task.holds = []
        if task.archived:
            thread.changed()
        else:
            thread.say(notes.HOLD_EXPIRED)
    await files_in.delete_uploads(thread)
