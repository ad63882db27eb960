"""Messages that Slack delivers late: after their own edit or deletion, or after a `stop`."""

from bot.core.notices import ROOT_DELETED
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.runtime.services import Services
from bot.slack import events, intent, payloads, reading
from bot.slack.api import Refused


async def predates_the_store(event: events.MessagePosted, services: Services) -> bool:
    """Whether an edit has brought up a message that only an earlier store can have dealt with."""
    if not event.edited_ts or float(event.post.ts) > services.gaps.progress.first_start:
        return False
    return event.model_copy(update={"edited_ts": ""}).identity not in await services.inbox.identities_of(event.task)


async def as_it_stands(event: events.MessagePosted, services: Services) -> Post | None:
    """The message as it is now, or None if it is gone. Slack is asked only if something has overtaken it."""
    ts = event.post.ts
    earlier = map(events.message_ts, await services.inbox.identities_before(event.identity, event.task))
    if not any(float(other) >= float(ts) for other in earlier if other):
        return event.post
    try:
        pages = reading.messages_after(services.slack, event.channel, event.root, reading.just_before(ts))
        posts = [payloads.post(message) async for message in pages]
    except Refused as refusal:
        if refusal.code == ROOT_DELETED.code:
            return None
        raise
    later = [post for post in posts if float(post.ts) > float(ts) and not post.app]
    if any(intent.read_stop(post.text, services.identity.bot_user) for post in later):
        raise Refusal(Reason.STOPPED_MEANWHILE)
    return next((post for post in posts if (post.ts, post.user) == (ts, event.post.user)), None)
