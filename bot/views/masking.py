"""Which of an approval's parameters are secrets, and hiding them wherever they are repeated."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

MASK = "••••••"
# Exact names only. Matching on a part would hide `token_amount` from the person who approves it.
SECRET_KEYS = {
    *("password", "passwd", "passphrase", "passcode", "pin", "otp", "cvv", "cvc"),
    *("secret", "clientsecret", "apikey", "privatekey", "accesstoken", "refreshtoken"),
}
# The two halves of a pair such as {"name": "password", "value": "…"}.
_NAMING_KEYS = {"name", "key", "label", "field", "type", "id", "fieldname", "inputtype", "placeholder", "hint"}
_VALUE_KEYS = {"value", "values", "val", "text", "content", "input", "data", "fieldvalue"}
_EMPTY = {"null", "true", "false", "", '""', "[]", "{}"}


class Leaf(NamedTuple):
    name: str
    value: str
    secret: bool


class Masker:
    def __init__(self, params: object) -> None:
        secrets = {leaf.value.strip() for leaf in leaves(params) if leaf.secret} - _EMPTY
        self._secrets = re.compile("|".join(_patterns(secrets))) if secrets else None

    def hide(self, text: str) -> str:
        return self._secrets.sub(MASK, text) if self._secrets else text


def leaves(value: object, name: str = "", secret: bool = False) -> Iterator[Leaf]:
    if isinstance(value, dict) and value:
        labels = [item for key, item in value.items() if _bare(key) in _NAMING_KEYS]
        for key, item in value.items():
            called = [key, *labels] if _bare(key) in _VALUE_KEYS else [key]
            hidden = secret or any(_is_secret(label, item) for label in called)
            yield from leaves(item, f"{name}.{key}" if name else key, hidden)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value, 1):
            place = f"{name or 'item'} #{index}"
            if isinstance(item, list) and len(item) == 2 and _is_secret(*item):
                item = {item[0]: item[1]}
            yield from leaves(item, place, secret)
    elif name or value not in (None, {}, []):
        yield Leaf(name or "details", value if isinstance(value, str) and value else json.dumps(value), secret)


def _is_secret(label: object, value: object) -> bool:
    bare = _bare(label) if isinstance(label, str) else ""
    # As text, an authorization is a credential. As a structure, it is the payment itself.
    return bare in SECRET_KEYS or (bare == "authorization" and isinstance(value, str))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _patterns(secrets: set[str]) -> Iterator[str]:
    """A short secret turns up in other words and numbers by chance, where masking it would only give it away."""
    for pattern, matching in {
        "{}": [secret for secret in secrets if len(secret) > 3],
        r"(?<!\d)(?<!\d[.,]){}(?![.,]?\d)": [secret for secret in secrets if len(secret) == 3 and secret.isdecimal()],
        r"(?<![^\W_]){}(?![^\W_])": [secret for secret in secrets if len(secret) == 3 and not secret.isdecimal()],
        r"\A{}\Z": [secret for secret in secrets if len(secret) < 3],
    }.items():
        if matching:
            yield pattern.format(_any_of(matching))


def _any_of(texts: list[str], levels: int = 3) -> str:
    """Branches on the first characters, so that the time for a search hardly grows with the number of texts."""
    if not levels or len(texts) == 1:
        # Longest first, or a secret that begins with another would keep its end.
        return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True)))})"
    by_first = groupby(sorted(texts, reverse=True), key=lambda text: text[:1])
    branches = (re.escape(first) + _any_of([text[1:] for text in same], levels - 1) for first, same in by_first)
    return f"(?:{'|'.join(branches)})"
