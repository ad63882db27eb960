"""Raises and ends the alerts about Mobilerun, from the answers to the calls that the bot makes anyway."""

from bot import clock
from bot.assistant import errors
from bot.assistant.http import SEND
from bot.runtime.alerts import Alerts, Problem
from bot.views import alerts as words

OUTAGE_AFTER_S = 300
_PROBLEMS: tuple[Problem, ...] = ("no-credits", "bad-key", "forbidden", "mobilerun-down")


class MobilerunHealth:
    """One endpoint may work while another fails, so a problem is over only when one that had it works."""

    def __init__(self, alerts: Alerts) -> None:
        self._alerts = alerts
        self._seen_at = {problem: set[str]() for problem in _PROBLEMS}
        self._failing: dict[str, tuple[float, float]] = {}
        """By endpoint: the first and the last of a run of failures."""

    def answered(self, endpoint: str, error: errors.AssistantError | None) -> None:
        if endpoint.startswith("PATCH"):  # Only commands such as `pin` use it, so it may not be tried again for long.
            return
        if not isinstance(error, errors.Unavailable):  # Even a refusal shows that Mobilerun is there.
            self._failing.pop(endpoint, None)
        if isinstance(error, errors.AccountProblem):
            self._raise(error.obstacle, words.ACCOUNT[error.obstacle], endpoint)
        elif isinstance(error, errors.Unavailable):
            if self._has_lasted(endpoint) or "mobilerun-down" in self._alerts.by_problem:
                self._raise("mobilerun-down", words.mobilerun_down(OUTAGE_AFTER_S // 60), endpoint)
        elif not error:
            self._worked(endpoint)

    def _has_lasted(self, endpoint: str) -> bool:
        now = clock.monotonic()
        first, last = self._failing.get(endpoint, (now, now))
        self._failing[endpoint] = (first if now - last < OUTAGE_AFTER_S else now, now)
        return now - self._failing[endpoint][0] >= OUTAGE_AFTER_S

    def _raise(self, problem: Problem, advice: str, endpoint: str) -> None:
        self._seen_at[problem].add(endpoint)
        self._alerts.report(problem, advice)

    def _worked(self, endpoint: str) -> None:
        for problem, endpoints in self._seen_at.items():
            # Any call shows that the key is good. After a restart the endpoints are not known, and a send stands in.
            if endpoint in (endpoints or {SEND}) or problem == "bad-key":
                endpoints.clear()
                self._alerts.report(problem, None)
