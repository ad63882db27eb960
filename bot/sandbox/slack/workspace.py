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
    def __init__(self, code: str, why: str = "", **details: str) -> None:
        super().__init__(f"{code}: {why}" if why else code)
        self.code = code
        self.details = details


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
            "bot_id": BOT_ID if self.user == BOT_USER and "files" not in self.extras else None,
        }
        fixed = {"type": "message", "ts": self.ts, "user": self.user, "text": self.text}
        return fixed | {name: value for name, value in optional.items() if value} | self.extras


class Workspace:
    def __init__(self, now: Callable[[], float]) -> None:
        self.now = now
        self.url = ""
        self.enterprise: str | None = None
        self.users: dict[str, Json] = {}
        self.groups: dict[str, list[str]] = {}
        self.channels: dict[str, str | None] = {CHANNEL: None}
        """Each channel, with the error that posting in it gives, if any."""
        self.members: dict[str, set[str]] = {}
        """The people in a channel. A channel with no entry has everyone in it."""
        self.names: dict[str, str] = {}
        """A channel with no entry is named after its id: C0GENERAL is "general"."""
        self.kinds: dict[str, str] = {}
        """Where an id's first letter does not tell: "group" for a private channel, "mpim" for a group DM."""
        self.messages: dict[tuple[str, str], Message] = {}
        self.threads: defaultdict[tuple[str, str | None], list[Message]] = defaultdict(list)
        """Replies by channel and root, and each channel's own messages under None."""
        self.private_notes: list[Message] = []
        self.reactions: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self.files: dict[str, bytes] = {}
        self.file_details: dict[str, Json] = {}
        self.homes: dict[str, Json] = {}
        self.modals: dict[str, Json] = {}
        """The modal that each person has open."""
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

    def add_group_dm(self, *users: str) -> str:
        channel = f"C0GROUPDM{len(self.kinds)}"
        self.channels[channel], self.members[channel], self.kinds[channel] = None, set(users), "mpim"
        self.names[channel] = f"mpdm-{'--'.join(self.users[user]['name'] for user in users)}-1"
        return channel

    def kind(self, channel: str) -> str:
        """As an event's `channel_type` names it."""
        return self.kinds.get(channel) or {"G": "group", "D": "im"}.get(channel[:1], "channel")

    def members_of(self, channel: str) -> set[str]:
        """The bot is a member unless posting gives an error that says otherwise."""
        if self.kind(channel) == "im":
            people = {user for user in (f"U{channel[1:]}", f"W{channel[1:]}") if user in self.users}
        else:
            people = self.members.get(channel, set(self.users))
        outside = self.channels.get(channel, "channel_not_found") in ("channel_not_found", "not_in_channel")
        return people - {BOT_USER} if outside else people | {BOT_USER}

    def describe_file(self, file_id: str, name: str, size: int, media_type: str) -> Json:
        url = f"{self.url}/download/{file_id}"
        details = {"id": file_id, "name": name, "mimetype": media_type, "size": size, "url_private_download": url}
        self.file_details[file_id] = details
        return details

    def show_modal(self, user: str, view: Json, view_id: str) -> Json:
        defaults = {"team_id": TEAM, "private_metadata": "", "callback_id": "", "external_id": ""}
        self.modals[user] = defaults | view | {"id": view_id, "hash": self.next_ts()}
        return self.modals[user]

    def next_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, int(self.now() * 1e6))
        return f"{self._last_microsecond // 10**6}.{self._last_microsecond % 10**6:06d}"

    def add(self, channel: str, user: str, thread_ts: str | None, **fields: Any) -> Message:
        root = thread_ts if (channel, thread_ts) in self.messages else None  # Else it lands in the channel.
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
