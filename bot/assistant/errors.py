"""One error for each way in which a call to Mobilerun can fail."""

from contextlib import suppress

import httpx


class AssistantError(Exception):
    def __init__(self, status: int | None = None, retry_after_s: float = 0) -> None:
        super().__init__(f"HTTP {status}" if status else "no answer")
        self.status = status
        self.retry_after_s = retry_after_s


class Unavailable(AssistantError):
    """A 5xx, a timeout or a broken connection. The call may have taken effect."""


class NotReached(Unavailable):
    """The call certainly had no effect, and may be repeated."""


class RateLimited(NotReached):
    """429."""


class FrameTooLarge(Unavailable):
    """The stream cannot be read past this point; history still can."""


class AccountProblem(AssistantError):
    """Only the account's owner can put this right, so retrying is pointless."""


class BadKey(AccountProblem):
    """401."""


class OutOfCredits(AccountProblem):
    """402."""


class Forbidden(AccountProblem):
    """403: the key lacks a scope."""


class Gone(AssistantError):
    """The session, card or file no longer exists."""


class NotFound(Gone):
    """404: unknown or archived."""


class MachineReplaced(Gone):
    """410: the session's runtime was recycled."""


class TurnInFlight(AssistantError):
    """409."""


class ParallelLimit(AssistantError):
    """409 `parallel_limit_reached`."""


class Rejected(AssistantError):
    """400, or another 4xx: Mobilerun will not take this request."""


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
    status, code, retry_after_s = response.status_code, None, 0.0
    with suppress(ValueError, AttributeError):  # A proxy answers in HTML.
        code = response.json().get("code")
    with suppress(ValueError):
        retry_after_s = float(response.headers.get("Retry-After", 0))
    kind = _BY_CODE.get(str(code)) or _BY_STATUS.get(status) or (Unavailable if status >= 500 else Rejected)
    return kind(status, retry_after_s)
