"""Who is in the task's thread, and which of their messages have been dealt with."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot.core.ids import MessageTs, UserId, unique

REMEMBERED = 200


@dataclass(frozen=True)
class Participants:
    starter: UserId | None = None
    """None until a request has made the thread a task."""
    everyone: tuple[UserId, ...] = ()
    """The askers of all its sessions. The task is listed as theirs, which gives them no right."""
    known: bool = False
    """Whether the bot knows everyone who has spoken, as it does if it was there from the first message."""
    others_since: MessageTs | None = None
    """The first message by someone other than the starter."""
    told_to_mention_at: float | None = None
    handled_ts: tuple[MessageTs, ...] = ()
    """Slack delivers a mention anew when it is edited."""
    sent_ts: tuple[MessageTs, ...] = ()
    stopped_ts: MessageTs | None = None
    """The latest Stop. A request from before it that is handled after it must not start."""

    def has_handled(self, ts: MessageTs) -> bool:
        forgotten = len(self.handled_ts) == REMEMBERED and float(ts) < float(self.handled_ts[1])
        return forgotten or ts in self.handled_ts

    def starter_is_alone_at(self, ts: MessageTs) -> bool:
        """Only then may they follow up without a mention."""
        return self.known and not self.others_spoke_by(ts)

    def others_spoke_by(self, ts: MessageTs) -> bool:
        return self.others_since is not None and float(self.others_since) <= float(ts)

    def stopped_since(self, ts: MessageTs) -> bool:
        return self.stopped_ts is not None and float(ts) < float(self.stopped_ts)

    def started_by(self, user: UserId, *, at_root: bool) -> "Participants":
        return self if self.starter else replace(self, starter=user, known=at_root)

    def including(self, askers: tuple[UserId, ...]) -> "Participants":
        return replace(self, everyone=unique(*self.everyone, *askers))

    def with_messages(self, messages: Iterable[tuple[UserId, MessageTs]], *, whole_thread: bool) -> "Participants":
        by_others = [self.others_since, *(ts for user, ts in messages if self.starter not in (None, user))]
        first = min(filter(None, by_others), key=float, default=None)
        return replace(self, known=self.known or whole_thread, others_since=first)

    def told_to_mention(self, now: float) -> "Participants":
        return replace(self, told_to_mention_at=now)

    def handled(self, ts: MessageTs) -> "Participants":
        return replace(self, handled_ts=_first_and_latest(*self.handled_ts, ts))

    def sent(self, *messages: MessageTs) -> "Participants":
        return replace(self, sent_ts=_first_and_latest(*self.sent_ts, *messages))

    def stopped(self, ts: MessageTs) -> "Participants":
        return self if self.stopped_since(ts) else replace(self, stopped_ts=ts)


def _first_and_latest(*messages: MessageTs) -> tuple[MessageTs, ...]:
    """The first is never forgotten: a root that is not known as a request would be quoted to the assistant again."""
    return messages[:1] + messages[1:][1 - REMEMBERED :]
