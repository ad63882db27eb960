"""Slack's limits. docs/protocols.md says which are published and which are only reported."""

CALLS_PER_MINUTE = {
    "apps.connections.open": 20,
    "auth.test": 100,
    "chat.appendStream": 100,
    "chat.delete": 50,
    "chat.postEphemeral": 100,
    "chat.startStream": 20,
    "chat.stopStream": 20,
    "chat.update": 50,
    "conversations.history": 50,
    "conversations.info": 50,
    "conversations.open": 50,
    "conversations.replies": 50,
    "files.completeUploadExternal": 100,
    "files.delete": 50,
    "files.getUploadURLExternal": 100,
    "files.info": 100,
    "reactions.add": 50,
    "reactions.remove": 20,
    "usergroups.users.list": 20,
    "users.conversations": 50,
    "users.info": 100,
    "users.list": 20,
    "views.open": 100,
    "views.publish": 100,
    "views.update": 100,
}
POST_BURST = 5
POSTS_PER_SECOND = 1

MESSAGE_BLOCKS = 50
MESSAGE_SIZE = 10_000  # All of a message's blocks together are reported to fail from about 11,000.
SECTION_SIZE = 3000
OPTION_SIZE = 75
SELECT_OPTIONS = 100
STREAM_LIFE_S = 300


def size(text: str) -> int:
    """An upper bound on any way in which Slack counts: UTF-8 bytes, after escaping."""
    return len(text.encode()) + 4 * sum(map(text.count, "&<>@"))
