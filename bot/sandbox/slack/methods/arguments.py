"""Arguments that several methods take."""

from bot.sandbox.slack.workspace import ApiError, Json

_CONVERSATION_TYPES = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}


def kinds_asked_for(args: Json) -> list[str]:
    """The kinds of conversation that a `types` argument names."""
    types = args.get("types", "public_channel").replace(" ", "").split(",")
    if not set(types) <= _CONVERSATION_TYPES.keys():
        raise ApiError("invalid_types")
    return [_CONVERSATION_TYPES[name] for name in types]


def is_set(args: Json, flag: str) -> bool:
    return args.get(flag) in (True, "true", "1")


def paged(name: str, items: list[Json] | list[str], args: Json) -> Json:
    start = int(args.get("cursor") or 0)
    end = start + min(int(args.get("limit", 100)), 1000)
    return {name: items[start:end], "response_metadata": {"next_cursor": str(end) if end < len(items) else ""}}
