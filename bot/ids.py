"""Slack ids, as people paste them."""

import re
from collections.abc import Sequence

from bot.core.ids import is_direct_message

EVERY_MEMBER = "MEMBERS"
DIRECT_MESSAGES = "DM"

_WRAPPED = re.compile(r"<(?:@|#|!subteam\^)(\w+)(?:\|[^>]*)?>", re.IGNORECASE)
_SEPARATORS = re.compile(r"[\s,;\[\]\"'“”‘’\u200b]+")


def people(pasted: object, also: Sequence[str] = ()) -> tuple[str, ...]:
    hint = "a user id (profile > ⋮ > Copy member ID) or a user-group id (the group's page > ⋮ > Copy group ID)"
    return _parse(pasted, "UWS", also, hint)


def channels(pasted: object) -> tuple[str, ...]:
    hint = "a channel id (click the channel's name; the id is at the bottom of About)"
    return _parse(pasted, "CGD", [DIRECT_MESSAGES], hint)


def apps(pasted: object) -> tuple[str, ...]:
    if re.search(r"(?i)slackbot|\bB01\b", str(pasted)):
        raise ValueError("can't list Slackbot, since anyone can set a reminder that mentions the bot")
    return _parse(pasted, "AB", [], "a bot id or an app id (mention the bot from the app, and the log gives its id)")


def lists_channel(listed: Sequence[str], channel: str) -> bool:
    return channel in listed or (DIRECT_MESSAGES in listed and is_direct_message(channel))


def _parse(pasted: object, initials: str, keywords: Sequence[str], hint: str) -> tuple[str, ...]:
    text = " ".join(map(str, pasted)) if isinstance(pasted, list | tuple) else str(pasted)
    entries = [entry for entry in _SEPARATORS.split(_WRAPPED.sub(r" \1 ", text)) if entry]
    found = [entry.lstrip("@#").upper() for entry in entries]
    for position, (entry, slack_id) in enumerate(zip(entries, found, strict=True), 1):
        # Without a digit, only capitals tell an id from a name such as "samantha-w" or "workflows".
        id_like = entry.isupper() or any(char.isdigit() for char in entry)
        if slack_id not in keywords and not (id_like and re.fullmatch(rf"[{initials}][A-Z0-9]{{6,14}}", slack_id)):
            # Anything longer may be a secret that was pasted into the wrong line.
            shown = f" ({entry})" if len(entry) <= 16 and not re.match("xox|xapp|dr_sk", entry) else ""
            raise ValueError(f"entry {position}{shown} is not {hint}")
    return tuple(dict.fromkeys(found))
