"""A distinct type for each kind of id."""

from typing import NewType

UserId = NewType("UserId", str)
ChannelId = NewType("ChannelId", str)
MessageTs = NewType("MessageTs", str)
TaskKey = NewType("TaskKey", str)
SessionId = NewType("SessionId", str)
TurnId = NewType("TurnId", str)
"""Our own id for a turn. Mobilerun's is not known until history lists the turn."""
CardId = NewType("CardId", str)
HoldId = NewType("HoldId", str)
NoticeId = NewType("NoticeId", str)


def task_key(channel: ChannelId, root: MessageTs) -> TaskKey:
    return TaskKey(f"{channel}:{root}")


def thread_of(key: TaskKey) -> tuple[ChannelId, MessageTs]:
    channel, _, root = key.partition(":")
    return ChannelId(channel), MessageTs(root)


def is_group(slack_id: str) -> bool:
    return slack_id.startswith("S")


def is_direct_message(channel: str) -> bool:
    return channel.startswith("D")


def unique(*users: UserId) -> tuple[UserId, ...]:
    return tuple(dict.fromkeys(users))
