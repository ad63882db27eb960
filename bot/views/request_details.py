"""An approval's parameters as readable lines."""

import json
import re
from collections.abc import Iterator

from bot.assistant.cards import Approval
from bot.slack import limits
from bot.slack.blocks import clip
from bot.views.spelling import count, visible

MASK = "••••••"
CUT = "… [cut]"
# Exact names only. Matching on a part would hide `token_amount` from the person who approves it.
SECRET_KEYS = {
    *("password", "passwd", "passphrase", "passcode", "pin", "otp", "cvv", "cvc"),
    *("secret", "clientsecret", "apikey", "privatekey", "accesstoken", "refreshtoken"),
}
_EMPTY = ("null", "true", "false")
_TITLE_SIZE, _NAME_SIZE, _VALUE_SIZE, _SHORT_VALUE_SIZE, _CUT_NOTE_SIZE = 500, 100, 500, 80, 80


def title(approval: Approval) -> str:
    """A title may repeat a secret from the parameters, and it travels in notifications."""
    return shortened(_scrubbed(approval.title or "Unnamed request", _secrets(approval)), _TITLE_SIZE)


def summary(approval: Approval, size: int) -> str:
    """Masked, and cut to fit. Long values are shortened first, so that they cannot push others out of sight."""
    # A PIN can equal an amount, so among the values only secrets that are not numbers are looked for.
    words = [secret for secret in _secrets(approval) if not secret.isdecimal()]
    leaves = [(name, MASK if secret else _scrubbed(value, words)) for name, value, secret in _leaves(approval.params)]
    for value_size in (_VALUE_SIZE, _SHORT_VALUE_SIZE):
        lines, room = [], size - _CUT_NOTE_SIZE
        for name, value in leaves:
            line = f"{shortened(name, _NAME_SIZE)}: {shortened(value, value_size)}"
            if (room := room - limits.size(line) - 1) < 0:
                break
            lines.append(line)
        else:
            return "\n".join(lines)
    return "\n".join([*lines, f"[cut: {count(len(leaves) - len(lines), 'more line')} in the full request]"])


def shortened(text: str, size: int) -> str:
    return clip(visible(text[: size + 1]), size, CUT)


def in_full(approval: Approval) -> str:
    lines = [("Title", approval.title), ("Action", approval.action)]
    lines += [(name, value) for name, value, _ in _leaves(approval.params)]
    return "\n".join(f"{visible(name)}: {visible(value)}" for name, value in lines)


def _secrets(approval: Approval) -> list[str]:
    return [
        value for _, value, secret in _leaves(approval.params) if secret and len(value) >= 3 and value not in _EMPTY
    ]


def _scrubbed(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = re.sub(rf"(?<!\w)(?<!\d[.,]){re.escape(secret)}(?!\w|[.,]\d)", MASK, text)
    return text


def _leaves(value: object, name: str = "", secret: bool = False) -> Iterator[tuple[str, str, bool]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            bare = re.sub(r"[\s_-]", "", key.lower())
            # As text, an authorization is a credential. As a structure, it is the payment itself.
            hidden = secret or bare in SECRET_KEYS or (bare == "authorization" and isinstance(item, str))
            yield from _leaves(item, f"{name}.{key}" if name else key, hidden)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value, 1):
            yield from _leaves(item, f"{name or 'item'} #{index}", secret)
    elif name or value not in (None, {}, []):
        yield name or "details", value if isinstance(value, str) and value else json.dumps(value), secret
