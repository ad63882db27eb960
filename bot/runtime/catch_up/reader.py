"""Turns what a conversation holds now into the events that Slack would have sent."""

from collections.abc import Sequence

from bot.core.ids import ChannelId, MessageTs, TaskKey, UserId, task_key, thread_of
from bot.core.notices import ROOT_DELETED
from bot.core.task import Task
from bot.runtime.chatter import Chatter
from bot.slack import payloads, reading
from bot.slack.api import Json, Refused, Slack
from bot.slack.budget import Priority
from bot.slack.events import MessageDeleted, MessageEdited, MessageEvent, MessagePosted


class Reader:
    def __init__(self, slack: Slack, bot_user: UserId, chatter: Chatter) -> None:
        self._slack, self._bot_user, self._chatter = slack, bot_user, chatter

    async def thread(self, key: TaskKey, task: Task | None, since: float, priority: Priority) -> list[MessageEvent]:
        """What was written since then, after the edits and deletions of the task's unsent requests."""
        (channel, root), unsent = thread_of(key), _unsent_messages(task) if task else []
        oldest = reading.just_before(str(min([since, *map(float, unsent)])))
        try:
            pages = reading.messages_after(self._slack, channel, root, oldest, priority)
            messages = {message["ts"]: message async for message in pages}
        except Refused as refusal:
            if refusal.code != ROOT_DELETED.code:
                raise
            messages = {root: {"subtype": "tombstone"}}
        if messages.get(root, {}).get("subtype") == "tombstone":
            return [MessageDeleted(channel=channel, root=root, ts=root)] if task else []
        changes: list[MessageEvent] = []
        for ts in unsent:
            if ts not in messages:
                changes.append(MessageDeleted(channel=channel, root=root, ts=ts))
                continue
            post, edited_ts = payloads.post(messages[ts]), messages[ts].get("edited", {}).get("ts", "0")
            if float(edited_ts) > since and post.user != self._bot_user:  # The bot posts a slash command's request.
                changes.append(MessageEdited(channel=channel, root=root, post=post, edited_ts=edited_ts))
        parent = {"parent_user_id": messages.get(root, {}).get("user")}
        written = [message | (parent if ts != root else {}) for ts, message in messages.items()]
        return changes + await self._chatter.sift_missed(key, self.posted(channel, written, since))

    async def top_level(self, channel: ChannelId, oldest: float, priority: Priority) -> list[Json]:
        pages = reading.messages_after(self._slack, channel, None, f"{oldest:.6f}", priority)
        return [message async for message in pages]

    def posted(self, channel: ChannelId, messages: Sequence[Json], since: float) -> list[MessagePosted]:
        """Oldest first."""
        recent = sorted((each for each in messages if float(each["ts"]) > since), key=lambda each: float(each["ts"]))
        read = (
            payloads.message_event(each | {"type": "message", "channel": channel}, self._bot_user) for each in recent
        )
        return [event.model_copy(update={"missed": True}) for event in read if isinstance(event, MessagePosted)]


def threads_with_replies(channel: ChannelId, messages: Sequence[Json], since: float) -> list[TaskKey]:
    """Among a conversation's own messages, a reply that was also sent there names its thread too."""
    in_threads = (each for each in messages if each.get("thread_ts"))
    changed = (each["thread_ts"] for each in in_threads if float(each.get("latest_reply") or each["ts"]) > since)
    return [task_key(channel, root) for root in dict.fromkeys(changed)]


def _unsent_messages(task: Task) -> list[MessageTs]:
    """A request that a button made has no message."""
    written = (request.post.ts for request in task.requests.all if not request.nudge)
    return [ts for ts in written if ts in task.participants.handled_ts]
