"""Things that the bot has yet to say, in the thread or by direct message. `views/notices.py` has the words."""

from dataclasses import dataclass
from typing import Literal

from bot.core.card import Verdict
from bot.core.ids import NoticeId, TurnId, UserId

Undelivered = Literal[
    "expired", "unverified", "restored", "unread", "no-always", "refused", "no-credits", "bad-key", "forbidden"
]
"""Why a decision did not reach Mobilerun. `unverified`: nothing showed in time that the request still stood.

`unread`: the bot may have missed a stop in the thread, and could not read it in time.
"""


@dataclass(frozen=True)
class Remark:
    """Already worded, as Slack markup."""

    markup: str
    kind: Literal["remark"] = "remark"


@dataclass(frozen=True)
class Cancelled:
    by: UserId
    messages: int
    may_have_arrived: bool
    kind: Literal["cancelled"] = "cancelled"


@dataclass(frozen=True)
class Reopened:
    by: UserId
    verdict: Verdict
    why: Undelivered
    reason: str = ""
    kind: Literal["reopened"] = "reopened"


@dataclass(frozen=True)
class Stalled:
    by: UserId
    verdict: Verdict
    kind: Literal["stalled"] = "stalled"


@dataclass(frozen=True)
class Unreachable:
    """Slack takes no posts in the thread."""

    code: str
    kind: Literal["unreachable"] = "unreachable"


@dataclass(frozen=True)
class SetAside:
    """The bot kept failing on the task."""

    kind: Literal["set_aside"] = "set_aside"


@dataclass(frozen=True)
class News:
    kind: Literal["session_replaced", "context_limit", "hold_expired", "will_not_resume"]


ROOT_DELETED = Unreachable("thread_not_found")

Topic = Remark | Cancelled | Reopened | Stalled | Unreachable | SetAside | News


@dataclass(frozen=True)
class Notice:
    id: NoticeId
    topic: Topic
    to: UserId | None = None
    """Whose direct messages it goes to, instead of the thread."""
    above: TurnId | None = None
    """The turn that began after it was said."""
