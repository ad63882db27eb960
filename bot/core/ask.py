"""What the assistant asks on a card: an approval, or questions."""

import hashlib
import json
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

Answer = list[dict[str, str]]
"""One question's selections: each has a `label`, a `custom` text, or both."""

_NEVER_ALWAYS = ("devices.reset",)


@dataclass(frozen=True)
class Option:
    label: str
    description: str = ""


@dataclass(frozen=True)
class Question:
    text: str
    header: str = ""
    options: tuple[Option, ...] = ()
    multiple: bool = False
    custom: bool = True


@dataclass(frozen=True)
class Approval:
    action: str
    """Empty if Mobilerun named none. No rule can be matched then, so it can only be rejected."""
    title: str
    params: Any = None
    summary: str | None = None
    """What its card showed. It replaces the parameters, which may hold secrets, in a closed card that is kept."""

    @property
    def accepts_always(self) -> bool:
        return self.action not in _NEVER_ALWAYS


@dataclass(frozen=True)
class Ask:
    """The stream and history may each list it under a different id."""

    call_ids: tuple[str, ...]
    own_id: str | None = None
    approval: Approval | None = None
    questions: tuple[Question, ...] = ()
    open: bool = True

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def reply_id(self) -> str:
        return self.own_id or self.call_ids[0]

    @property
    def ids(self) -> frozenset[str]:
        return frozenset({*self.call_ids, self.reply_id})

    @cached_property
    def digest(self) -> str:
        """Equal for two asks only if a person would be shown the same thing."""
        content = [astuple(part) for part in (self.approval, *self.questions) if part]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]

    def is_same(self, other: "Ask") -> bool:
        """Whether one reply would answer both. Their content may still differ."""
        if self.own_id and other.own_id:
            return self.own_id == other.own_id
        # History repeats an open question in a synthetic message, and only one of the two may have its id.
        twins = bool(self.questions) and self.questions == other.questions and self.open and other.open
        return bool(self.ids & other.ids) or (twins and bool(self.own_id or other.own_id))

    def with_ids_of(self, other: "Ask") -> "Ask":
        call_ids = tuple(dict.fromkeys(self.call_ids + other.call_ids))
        return replace(self, call_ids=call_ids, own_id=self.own_id or other.own_id)
