"""Messages that Slack delivers late, after their own edit or deletion, or after a `stop`."""

from bot.slack import events, markup, reading
from bot.slack.api import Refused
from bot.slack.events import Post, Said
from bot.slack.outbox.message import ROOT_DELETED
from bot.tasks import commands
from bot.tasks.refusal import Refusal
from bot.tasks.thread import Thread
from bot.views import notes


async def as_it_stands(thread: Thread, event: Said) -> Post | None:
    """The message as it is now, or None if it is gone. Slack is asked only if something has overtaken it."""
    services, ts = thread.services, event.post.ts
    earlier = map(events.message_ts, await services.inbox.identities_before(event.identity, event.task))
    if not any(float(other) >= float(ts) for other in earlier if other):
        return event.post
    try:
        pages = reading.messages_after(services.slack, event.channel, event.root, reading.just_before(ts))
        posts = [Post.read(message) async for message in pages]
    except Refused as refusal:
        if refusal.code == ROOT_DELETED:
            return None
        raise
    later = [post for post in posts if float(post.ts) > float(ts) and not post.app]
    if commands.Command("stop") in [
        commands.read(markup.without_address(post.text, services.identity.bot_user)) for post in later
    ]:
        raise Refusal(notes.STOPPED_MEANWHILE)
    return next((post for post in posts if post.ts == ts and not post.app), None)
