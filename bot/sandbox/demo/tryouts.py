"""The things to try on the first screen, and the hints that lead through each."""

from dataclasses import dataclass
from typing import Literal

from bot.sandbox.slack.workspace import APPROVER, MEMBER

KILLED = "[the bot was killed]"
"""A cue that no message holds. It is added to the words of a thread whose hint offered the kill."""


@dataclass(frozen=True)
class Button:
    label: str
    leads_to: Literal["thread", "dm", "start", "kill"]
    person: str | None = None
    """Who the visitor becomes, if anyone."""


@dataclass(frozen=True)
class Hint:
    cues: tuple[str, ...]
    """It applies once all of these are in the thread, or in a message that links to it."""
    text: str
    buttons: tuple[Button, ...] = ()
    """The page shows the first that leads somewhere other than where the visitor is."""


@dataclass(frozen=True)
class Tryout:
    icon: str
    title: str
    about: str
    request: str
    hints: tuple[Hint, ...]

    def hint(self, thread_words: str) -> Hint:
        """The last one that applies."""
        return [hint for hint in self.hints if all(cue in thread_words for cue in hint.cues)][-1]


_MORE = (Button("Try another", "start"),)
_RESULT = (Button("See the thread", "thread"), *_MORE)
_APPROVERS_DM = (Button("Be Approver", "dm", APPROVER),)
_THE_PICTURE = (Button("Open the DM", "dm"), *_MORE)
_THE_THREAD = (Button("Be Member", "thread", MEMBER),)
_ENDINGS = (
    Hint(("Dismissed",), "The question was dismissed, so the assistant gave up.", _MORE),
    Hint(("always allowed",), "Approver pressed Always allow earlier, so no card came.", _RESULT),
    Hint(("Stopped by",), "The task was stopped.", _MORE),
)

TRYOUTS = (
    Tryout(
        "🔐",
        "Approve a payment",
        "Answer a question, get refused, then approve from the other person's DM.",
        "Book a room for the team dinner",
        (
            Hint((), "You are Member. The assistant will ask you something: choose, and press Submit."),
            Hint(("Allow once",), "Member isn't an approver. Press Allow once anyway."),
            Hint(("can approve or reject",), "Refused. Allow it from Approver's DM.", _APPROVERS_DM),
            Hint(("Rejected",), "Nothing was paid. Both copies of the card say who decided.", _RESULT),
            Hint(("DEMO-42",), "Paid, and the thread has the result.", _RESULT),
            *_ENDINGS,
        ),
    ),
    Tryout(
        "📱",
        "See the phone's screen",
        "Look at what the phone shows before anyone lets it pay.",
        "Top up the office phone's SIM",
        (
            Hint((), "The assistant is opening the carrier's app."),
            Hint(("Allow once",), "What is the phone about to buy? Press Show screen on the card."),
            Hint(("image/png",), "Only you get the picture, by DM.", _THE_PICTURE),
            Hint(("Rejected",), "Nothing was paid.", _RESULT),
            Hint(("topped up",), "Paid, and the thread has the result.", _RESULT),
            *_ENDINGS,
        ),
    ),
    Tryout(
        "🚫",
        "Reject, and say why",
        "Turn down an order. The assistant reads your reason, and tries again.",
        "Order a headset for the support desk",
        (
            Hint((), "The assistant is looking for a headset."),
            Hint(("Allow once",), "That's a lot of money. Reject it as Approver.", _APPROVERS_DM),
            Hint(("Rejected",), "Nothing was ordered. As Approver, press Add a reason.", _APPROVERS_DM),
            Hint(("Reason: ",), "As Member, press Send it to the assistant.", _THE_THREAD),
            Hint(("€59",), "The new order needs an approval of its own.", _APPROVERS_DM),
            Hint(("Ordered, for",), "Ordered, and the thread has the result.", _RESULT),
            *_ENDINGS,
        ),
    ),
    Tryout(
        "⚡",
        "Kill the bot mid-reply",
        "End its process without warning. A new one finishes the same message.",
        "Test the shop's checkout, and report each step",
        (
            Hint((), "A long reply is on its way."),
            Hint(("going through",), "Do it while the reply is being written.", (Button("Kill the bot", "kill"),)),
            Hint((KILLED,), "Watch the reply: it goes on in the same message.", (Button("Kill it again", "kill"),)),
            Hint(("steps passed",), "The reply ended before you killed the bot.", _MORE),
            Hint(("steps passed", KILLED), "One message, with nothing lost and nothing said twice.", _MORE),
            *_ENDINGS,
        ),
    ),
)
