"""Why something that a person did had no effect. `views/refusals.py` has the words that they are told."""

from collections.abc import Sequence
from enum import StrEnum


class Reason(StrEnum):
    """For a tap, the value goes into the audit trail."""

    NOT_HERE = "not an allowed channel"
    MAY_NOT_ASK = "not an allowed user"
    MAY_NOT_STEER = "no right to steer the task"
    NOT_AN_APPROVER = "not an approver"
    MAY_NOT_VIEW = "no right to the full request"
    OWN_REQUEST = "askers may not approve"
    ALREADY_ENDORSED = "a second person is needed"
    NOT_YOUR_REJECTION = "another person's rejection"
    NOT_YOUR_REQUEST = "another person's request"
    NOT_YOUR_MESSAGE = "another person's message"
    LOOKUP_FAILED = "a look-up failed"

    NOT_OFFERED = "the choice was not offered"
    TOO_LATE = "too late"
    CHANGED = "the request had changed"
    STOPPING = "the task was being stopped"
    OLD_BUTTON = "the task had moved on"
    ALTERED_BUTTON = "the button was not on its message"
    JUST_MOVED = "the card had just moved"
    NO_MODAL = "Slack did not open the modal"
    SET_ASIDE = "the task was set aside"
    WENT_WRONG = "an error in the bot"

    UNANSWERED = "a question has no answer"
    BAD_NUMBERS = "not the number of an option"
    NOT_AN_OPTION = "not one of the options"

    TOO_LONG = "too long"
    TOO_MANY_WAITING = "too many messages wait"
    TOO_MUCH_WAITING = "too much text is waiting"
    TOO_FAST = "too many requests a minute"
    ROOT_GONE = "the thread has no first message"
    STOPPED_MEANWHILE = "written before a stop"
    COMMAND_MISSED = "a command that was found late"
    REST_NOT_SENT = "more followed the stop"
    MENTION_ME = "no mention"
    OPEN_WITH_ME = "addressed to someone else"
    USE_THE_BUTTONS = "a reply to a copy"
    HELP = "help was asked for"
    NO_TASK = "no task"
    NO_SESSION = "no session"
    NOTHING_TO_STOP = "nothing is running"
    NOTHING_OF_YOURS = "none of their tasks is running"
    STOP_FIRST = "the task is running"
    MOBILERUN_FAILED = "Mobilerun refused"
    ACCOUNT = "the account refused"

    MAY_NOT_SEE_SCREENS = "no right to see a screen"
    NO_SUCH_PHONE = "no such phone"
    PHONE_NOT_RUNNING = "the phone was not running"
    NO_PHONE_RUNNING = "no phone was running"
    PICK_A_PHONE = "no phone was picked"
    TOO_MANY_PHONES = "too many phones to list"
    NO_DEVICE_SCOPE = "the key may not use devices"
    NO_PICTURE = "the answer was no picture"
    PICTURE_MISSED = "asked too long ago"
    TOO_MANY_PICTURES = "too many pictures a minute"
    FILE_NOT_SHARED = "Slack did not confirm the file"
    MAY_NOT_AUDIT = "no right to the audit trail"
    AUDIT_TOO_LARGE = "too large to send"
    NO_SUCH_MONTH = "not a month"


class Refusal(Exception):
    def __init__(self, reason: Reason, people: Sequence[str] = (), **facts: str | int) -> None:
        super().__init__(reason)
        self.reason = reason
        self.people = people
        """Those to name in the note, such as who does have the right."""
        self.facts = facts
