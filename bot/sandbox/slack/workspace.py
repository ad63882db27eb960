"""What the workspace holds: people, channels, messages and files."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

TEAM, BOT_USER, BOT_ID = "T0SANDBOX", "U0BOT0001", "B0BOT0001"
BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-sandbox-bot", "xapp-sandbox-app", "0123456789abcdef0123456789abcdef"
MEMBER, APPROVER, CHANNEL = "U0MEMBER1", "U0APPROVER1", "C0GENERAL"


class ApiError(Exception):
    def __init__(self, code: str, why: str = "") -> None:
        super().__init__(f"{code}: {why}" if why else code)
        self.code = code


@dataclass(eq=False)
class Message:
    channel: str
    ts: str
    user: str
    thread_ts: str | None = None
    text: str = ""
    blocks: list[Json] = field(default_factory=list)
    metadata: Json | None = None
    extras: Json = field(default_factory=dict)
    only_for: str | None = None
    streaming_since: float | None = None
    edits: int = 0

    @property
    def markdown(self) -> str:
        return "".join(block["text"] for block in self.blocks if block["type"] == "markdown")

    def wire(self, *, with_metadata: bool = False) -> Json:
        optional = {
            "thread_ts": self.thread_ts,
            "blocks": self.blocks,
            "metadata": self.metadata if with_metadata else None,
            "bot_id": BOT_ID if self.user == BOT_USER else None,
        }
        fixed = {"type": "message", "ts": self.ts, "user": self.user, "text": self.text}
        return fixed | {name: value for name, value in optional.items() if value} | self.extras


class Workspace:
    def __init__(self, now: Callable[[], float]) -> None:
        self.now = now
        self.url = ""
        self.users: dict[str, Json] = {}
        self.groups: dict[str, list[str]] = {}
        self.channels: dict[str, str | None] = {CHANNEL: None}
        """Each channel, with the error that posting in it gives, if any."""
        self.messages: dict[tuple[str, str], Message] = {}
        self.threads: defaultdict[tuple[str, str | None], list[Message]] = defaultdict(list)
        """Replies by channel and root, and each channel's own messages under None."""
        self.private_notes: list[Message] = []
        self.reactions: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self.files: dict[str, bytes] = {}
        self.homes: dict[str, Json] = {}
        self.modals: dict[str, Json] = {}
        self.on_write: Callable[[Message], None] = lambda _message: None
        self._last_microsecond = 0
        self.add_user(BOT_USER, "Mobilerun", is_bot=True)
        self.add_user(MEMBER, "Member")
        self.add_user(APPROVER, "Approver")

    def add_user(self, user: str, name: str, **fields: Any) -> None:
        self.users[user] = {
            "id": user,
            "team_id": TEAM,
            "name": name.lower(),
            "real_name": name,
            "profile": {},
        } | fields
        self.channels[self.direct_channel(user)] = None

    def direct_channel(self, user: str) -> str:
        return "D" + user[1:]

    def next_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, int(self.now() * 1e6))
        return f"{self._last_microsecond // 10**6}.{self._last_microsecond % 10**6:06d}"

    def add(self, channel: str, user: str, thread_ts: str | None, **fields: Any) -> Message:
        root = thread_ts if (channel, thread_ts) in self.messages else None  # Without its root, a reply spills.
        message = Message(channel, self.next_ts(), user, root, **fields)
        self.messages[channel, message.ts] = message
        self.threads[channel, root].append(message)
        return message

    def find(self, channel: str, ts: str) -> Message:
        if channel not in self.channels:
            raise ApiError("channel_not_found")
        if (channel, ts) not in self.messages:
            raise ApiError("message_not_found")
        return self.messages[channel, ts]

    def remove(self, message: Message) -> None:
        del self.messages[message.channel, message.ts]
        self.threads[message.channel, message.thread_ts].remove(message)
