"""Questions and approvals as Mobilerun raises them. Malformed ones are read too, or their turn would hang."""

import json
from typing import Any, Literal

from pydantic import BaseModel

Choice = Literal["once", "always", "reject"]
Answer = list[dict[str, str]]
"""One question's selections: each has a `label`, a `custom` text, or both."""

CARD_TOOLS = ("question", "hitl-approval")
_KNOWN_FIELDS = ("action", "title", "params", "permissionID", "callID")
_DEEPEST = 40
_NEVER_ALWAYS = ("devices.reset",)


class Option(BaseModel):
    label: str
    description: str = ""


class Question(BaseModel):
    text: str
    header: str = ""
    options: list[Option] = []
    multiple: bool = False
    custom: bool = True


class Approval(BaseModel):
    action: str
    """Empty if Mobilerun named none. No policy rule can match such an approval, so it can only be rejected."""
    title: str
    params: Any = None

    @property
    def accepts_always(self) -> bool:
        return self.action not in _NEVER_ALWAYS


class Ask(BaseModel):
    """One card. It holds an approval or questions, and may go by several ids."""

    call_ids: list[str]
    own_id: str | None = None
    approval: Approval | None = None
    questions: list[Question] = []
    open: bool = True

    @property
    def reply_id(self) -> str:
        return self.own_id or self.call_ids[0]

    @property
    def ids(self) -> set[str]:
        return {*self.call_ids, self.reply_id}

    def is_same(self, other: "Ask") -> bool:
        if self.own_id and other.own_id:
            return self.own_id == other.own_id
        # History repeats an open question in a synthetic message, and only one of the two may have its id.
        twins = bool(self.questions) and self.questions == other.questions and self.open and other.open
        return bool(self.ids & other.ids) or (twins and bool(self.own_id or other.own_id))

    def learn(self, other: "Ask") -> None:
        """Take in a later sighting. Its input replaces ours, unless it came without any."""
        if _has_input(other):
            self.approval, self.questions = other.approval, other.questions
        self.call_ids = list(dict.fromkeys(self.call_ids + other.call_ids))
        self.own_id = self.own_id or other.own_id
        self.open = self.open and other.open


def _has_input(ask: Ask) -> bool:
    if ask.approval:
        return bool(ask.approval.action or ask.approval.params)
    return any(question.options or question.text not in ("", "{}") for question in ask.questions)


def read_ask(tool: str, call_id: object, payload: object, *, is_open: bool) -> Ask | None:
    """The card in a tool call. None only if the call has no id, without which it cannot be answered."""
    fields = payload if isinstance(payload, dict) else {}
    own_id = _text(fields.get("questionID" if tool == "question" else "permissionID"))
    if not (known_as := _text(call_id) or own_id):
        return None
    ask = Ask(call_ids=[known_as], own_id=own_id or None, open=is_open)
    if tool == "question":
        listed = fields.get("questions")
        ask.questions = [
            _question(item) for item in (listed if isinstance(listed, list) and listed else [listed or payload])
        ]
    else:
        action = fields["action"].strip() if isinstance(fields.get("action"), str) else ""
        # Unknown fields are shown with the parameters, so that the approver sees the whole request.
        others = {name: value for name, value in fields.items() if name not in _KNOWN_FIELDS}
        params = (
            payload if not action else {"params": fields.get("params"), **others} if others else fields.get("params")
        )
        ask.approval = Approval(
            action=action, title=_text(fields.get("title")) or action, params=_shallow(params, _DEEPEST)
        )
    return ask


def _shallow(value: Any, depth: int) -> Any:
    """Cuts off deep nesting, which pydantic would refuse to store."""
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return "[cut: nested too deeply]"
    if isinstance(value, list):
        return [_shallow(item, depth - 1) for item in value]
    return {name: _shallow(item, depth - 1) for name, item in value.items()}


def _question(item: object) -> Question:
    if not isinstance(item, dict):
        return Question(text=_text(item))
    listed = item.get("options")
    options = [_option(option) for option in listed] if isinstance(listed, list) else []
    options = [option for option in options if option.label.strip()]
    return Question(
        text=_text(item.get("question") or item.get("header") or item),
        header=_text(item.get("header")),
        options=options,
        multiple=item.get("multiple") is True,
        custom=item.get("custom") is not False or not options,
    )


def _option(item: object) -> Option:
    if isinstance(item, dict) and "label" in item:
        return Option(label=_text(item["label"]), description=_text(item.get("description")))
    return Option(label=_text(item))


def _text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
