"""One error for each way in which a call to Mobilerun can fail."""

import re
from contextlib import suppress

import httpx
import structlog

from bot import unicode
from bot.core.requests import AccountObstacle, Obstacle

REASON_CHARS = 300

log = structlog.get_logger()


class AssistantError(Exception):
    may_have_taken_effect = False
    obstacle: Obstacle = "rejected"
    """What a task records as the obstacle, if trying again cannot cure the error."""

    def __init__(
        self, status: int | None = None, retry_after_s: float = 0, code: str | None = None, reason: str = ""
    ) -> None:
        super().__init__(f"HTTP {status}" if status else "no answer")
        self.status = status
        self.retry_after_s = retry_after_s
        self.code = code
        self.reason = reason
        """Mobilerun's own words, to show as plain text. They may quote a request, so they are never logged."""


class Unavailable(AssistantError):
    """A 5xx, a timeout or a broken connection."""

    may_have_taken_effect = True


class NotReached(Unavailable):
    """The call certainly had no effect, and may be repeated."""

    may_have_taken_effect = False


class RateLimited(NotReached):
    """429."""


class FrameTooLarge(Unavailable):
    """The stream cannot be read past this point; history still can."""


class AccountProblem(AssistantError):
    """Only the account's owner can put this right, so retrying is pointless."""

    obstacle: AccountObstacle


class BadKey(AccountProblem):
    """401."""

    obstacle = "bad-key"


class OutOfCredits(AccountProblem):
    """402."""

    obstacle = "no-credits"


class Forbidden(AccountProblem):
    """403: the key lacks a scope."""

    obstacle = "forbidden"


class Gone(AssistantError):
    """The session, card or file no longer exists."""


class NotFound(Gone):
    """404: unknown or archived."""


class MachineReplaced(Gone):
    """410: the session's runtime was recycled."""


class TurnInFlight(AssistantError):
    """Any other 409. No code is documented for a turn in flight, so only history can confirm that there is one."""


class ParallelLimit(AssistantError):
    """409 `parallel_limit_reached`."""


class Rejected(AssistantError):
    """400, or another 4xx: Mobilerun will not take this request."""


class TooLarge(Rejected):
    """The answer is past our limit, and asking again will not shrink it."""

    obstacle = "too-large"

    def __init__(self, limit_bytes: int) -> None:
        super().__init__()
        self.limit_mb = limit_bytes // 2**20
        self.args = (f"its answer is over the limit of {self.limit_mb} MB",)


class KeyReused(Rejected):
    """422 `idempotency_key_reused`."""


_BY_CODE = {"parallel_limit_reached": ParallelLimit, "idempotency_key_reused": KeyReused}
_BY_STATUS = {
    401: BadKey,
    402: OutOfCredits,
    403: Forbidden,
    404: NotFound,
    408: Unavailable,
    409: TurnInFlight,
    410: MachineReplaced,
    429: RateLimited,
}


def from_response(response: httpx.Response) -> AssistantError:
    """Every refusal passes through here, and is logged."""
    status, problem, retry_after_s = response.status_code, {}, 0.0
    with suppress(ValueError, TypeError):  # A proxy answers in HTML.
        problem = {**unicode.loads(response.text)}
    with suppress(ValueError):
        retry_after_s = float(response.headers.get("Retry-After", 0))
    code = str(problem.get("code") or "")
    named = code if re.fullmatch(r"[\w.:-]{1,64}", code) else None  # Anything longer is prose, and is not logged.
    said = [problem.get(name) for name in ("detail", "message", "error", "title", "code")]
    reason = next((text for text in said if isinstance(text, str) and text.strip()), "")
    request = response.request
    if key := request.headers.get("Authorization", "").removeprefix("Bearer "):
        reason = reason.replace(key, "[the API key]")
    # A call without the key goes to a presigned address, whose path may hold a file's name.
    call = f"{request.method} {request.url.path if key else 'storage'}"
    log.warning("Mobilerun refused a call", call=call, status=status, code=named)
    kind = _BY_CODE.get(code) or _BY_STATUS.get(status) or (Unavailable if status >= 500 else Rejected)
    return kind(status, retry_after_s, named, brief(reason))


def brief(reason: object) -> str:
    """Mobilerun's words on a failure, as one line of bounded length."""
    line = " ".join(reason.split()) if isinstance(reason, str) else ""
    return line if len(line) <= REASON_CHARS else line[: REASON_CHARS - 1] + "…"
