"""After a restore, takes the buttons off the cards that the store does not know. A tap on one could decide nothing."""

from collections.abc import AsyncIterator
from contextlib import suppress

from pydantic import BaseModel

from bot.core.ids import CardId, ChannelId, TaskKey, thread_of
from bot.runtime.catch_up.gaps import REACH_S
from bot.runtime.catch_up.reader import threads_with_replies
from bot.runtime.services import Services
from bot.slack import buttons, payloads, reading
from bot.slack.api import Json, Refused, Slack, until_slack_answers
from bot.slack.budget import Priority
from bot.views import card_outcome

DOCUMENT = "dead-cards"


class DeadCards(BaseModel):
    backup_at: float
    restored_at: float
    open_tasks: list[TaskKey]
    """Those that were open in the backup."""
    kept: set[CardId]


async def retire(services: Services) -> None:
    if not (stored := await services.documents.get(DOCUMENT)):
        return
    dead = DeadCards.model_validate_json(stored)
    channels = {thread_of(key)[0] for key in dead.open_tasks}
    with suppress(Refused):
        channels |= await until_slack_answers(reading.own_conversations, services.slack)
    for channel in channels:
        with suppress(Refused):
            await until_slack_answers(_retire_in, services, channel, dead)
    await services.commits.store_document(DOCUMENT, None)


async def _retire_in(services: Services, channel: ChannelId, dead: DeadCards) -> None:
    slack, content = services.slack, card_outcome.lost_in_a_restore()
    async for message in _messages(slack, channel, dead):
        cards = {each.card for each in payloads.buttons_on(message) if isinstance(each, buttons.Choice)}
        ours = message.get("user") == services.identity.bot_user and float(message["ts"]) < dead.restored_at
        if ours and cards - dead.kept:
            with suppress(Refused):
                where = {"channel": channel, "ts": message["ts"]}
                await slack.call(
                    slack.client.chat_update, Priority.BACKLOG, **where, text=content.text, blocks=content.blocks
                )


async def _messages(slack: Slack, channel: ChannelId, dead: DeadCards) -> AsyncIterator[Json]:
    oldest = f"{dead.backup_at - REACH_S:.6f}"
    top_level = [each async for each in reading.messages_after(slack, channel, None, oldest, Priority.BACKLOG)]
    for message in top_level:
        yield message
    were_open = (key for key in dead.open_tasks if thread_of(key)[0] == channel)
    for key in {*threads_with_replies(channel, top_level, dead.backup_at), *were_open}:
        with suppress(Refused):
            async for message in reading.messages_after(slack, channel, thread_of(key)[1], None, Priority.BACKLOG):
                yield message
