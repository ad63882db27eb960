"""Questions and approvals as Mobilerun raises them. Malformed ones are read too, or their turn would hang."""

import json
from dataclasses import replace
from typing import Any, Literal

from bot.core.ask import Approval, Ask, Option, Question

Choice = Literal["once", "always", "reject"]

CARD_TOOLS = ("question", "hitl-approval")
_KNOWN_FIELDS = ("action", "title", "params", "permissionID", "callID")
_DEEPEST = 40


def updated(known: Ask, later: Ask) -> Ask:
    """The later input replaces the known one, unless it is blank."""
    if _has_input(later):
        reopened = _has_input(known) and later.digest != known.digest
        return replace(later.with_ids_of(known), open=later.open and (known.open or reopened))
    return replace(known.with_ids_of(later), open=known.open and later.open)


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
    ask = Ask((known_as,), own_id or None, open=is_open)
    if tool == "question":
        listed = fields.get("questions")
        items = listed if isinstance(listed, list) and listed else [listed or payload]
        return replace(ask, questions=tuple(map(_question, items)))
    action = fields["action"].strip() if isinstance(fields.get("action"), str) else ""
    # Unknown fields are shown with the parameters, so that the approver sees the whole request.
    others = {name: value for name, value in fields.items() if name not in _KNOWN_FIELDS}
    params = payload if not action else {"params": fields.get("params"), **others} if others else fields.get("params")
    return replace(ask, approval=Approval(action, _text(fields.get("title")) or action, _shallow(params, _DEEPEST)))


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
        options=tuple(options),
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
