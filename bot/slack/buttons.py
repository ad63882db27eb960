"""What each button refers to. It only names something: whether that exists, and who may act, is checked at the tap.

Posted buttons outlive a release, so their action ids and values are a stored format.
"""

from dataclasses import astuple, dataclass
from typing import Any, Literal

from bot.core.ids import CardId, HoldId, MessageTs, TaskKey, TurnId
from bot.slack import blocks

LINK_ACTION = "open_thread"


@dataclass(frozen=True)
class Choice:
    action: Literal["once", "always", "reject", "dismiss"]
    card: CardId


@dataclass(frozen=True)
class FullRequest:
    action: Literal["view"]
    card: CardId


@dataclass(frozen=True)
class Submit:
    """Its message holds the inputs of the questions from `first` to `last`."""

    action: Literal["answer"]
    card: CardId
    first: int
    last: int


@dataclass(frozen=True)
class UseMessage:
    action: Literal["use_message"]
    card: CardId
    ts: MessageTs


@dataclass(frozen=True)
class Rejection:
    """`give_reason` is the Submit of the modal that `add_reason` opens."""

    action: Literal["add_reason", "give_reason", "send_reason"]
    card: CardId


@dataclass(frozen=True)
class Stop:
    action: Literal["stop", "stop_and_send"]
    round: int


@dataclass(frozen=True)
class Continue:
    action: Literal["continue"]
    turn: TurnId


@dataclass(frozen=True)
class Held:
    action: Literal["release", "discard"]
    hold: HoldId


@dataclass(frozen=True)
class Screen:
    """`screen_picked` is the button under the select of phones."""

    action: Literal["screen", "screen_picked"]
    card: CardId
    """Empty on the status line."""


CardButton = Choice | FullRequest | Submit | UseMessage
Button = CardButton | Rejection | Stop | Continue | Held | Screen


def element(label: str, task: TaskKey, button: Button, **extras: Any) -> blocks.Block:
    action, *reference = astuple(button)
    return blocks.button(label, action, f"{task}|{':'.join(map(str, reference))}", **extras)


def parse(action: str, reference: str) -> Button | None:
    """None for what no button of ours would send."""
    match action, reference.split(":"):
        case "once" | "always" | "reject" | "dismiss" as choice, [card]:
            return Choice(choice, CardId(card))
        case "add_reason" | "give_reason" | "send_reason" as step, [card]:
            return Rejection(step, CardId(card))
        case "view", [card]:
            return FullRequest("view", CardId(card))
        case "answer", [card, first, last] if first.isdecimal() and last.isdecimal():
            return Submit("answer", CardId(card), int(first), int(last))
        case "use_message", [card, ts]:
            return UseMessage("use_message", CardId(card), MessageTs(ts))
        case "stop" | "stop_and_send" as choice, [number] if number.isdecimal():
            return Stop(choice, int(number))
        case "continue", [turn]:
            return Continue("continue", TurnId(turn))
        case "release" | "discard" as choice, [hold]:
            return Held(choice, HoldId(hold))
        case "screen" | "screen_picked" as step, [card]:
            return Screen(step, CardId(card))
    return None
