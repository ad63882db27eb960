from bot.assistant import errors
from bot.state import Obstacle

RECHECK_ACCOUNT_S = 60
_NAMES: dict[type[errors.AssistantError], Obstacle] = {
    errors.OutOfCredits: "no-credits",
    errors.BadKey: "bad-key",
    errors.Forbidden: "forbidden",
}


def obstacle(error: errors.AssistantError) -> Obstacle:
    """The stored name of a failure that retrying cannot cure."""
    return _NAMES.get(type(error), "rejected")
