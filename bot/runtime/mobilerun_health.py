"""Raises and ends the alerts about Mobilerun, from the answers to the calls that the bot makes anyway."""

from bot import clock
from bot.assistant import errors
from bot.assistant.http import SEND
from bot.core.requests import AccountObstacle
from bot.runtime.alerts import Alerts
from bot.views import alerts as words

OUTAGE_AFTER_S = 300


class MobilerunHealth:
    """One endpoint may work while another is refused, so each is judged by itself."""

    def __init__(self, alerts: Alerts) -> None:
        self._alerts = alerts
        self._refused: dict[AccountObstacle, set[str]] = {"no-credits": set(), "bad-key": set(), "forbidden": set()}
        self._failing: dict[str, tuple[float, float]] = {}
        """By endpoint: the first and the last failure with no success between."""

    def answered(self, endpoint: str, error: errors.AssistantError | None) -> None:
        now = clock.monotonic()
        self._failing = {name: span for name, span in self._failing.items() if now - span[1] < OUTAGE_AFTER_S}
        if isinstance(error, errors.Unavailable):
            self._failing[endpoint] = (self._failing.get(endpoint, (now, now))[0], now)
        else:
            self._failing.pop(endpoint, None)
        if any(last - first >= OUTAGE_AFTER_S for first, last in self._failing.values()):
            self._alerts.report("mobilerun-down", words.mobilerun_down(OUTAGE_AFTER_S // 60))
        elif not isinstance(error, errors.Unavailable):
            self._alerts.report("mobilerun-down", None)
        if isinstance(error, errors.AccountProblem):
            self._refused[error.obstacle].add(endpoint)
            self._alerts.report(error.obstacle, words.ACCOUNT[error.obstacle])
        elif not error:
            self._worked(endpoint)

    def _worked(self, endpoint: str) -> None:
        for problem, refused in self._refused.items():
            # Any call shows that the key is good. After a restart, only a send shows the same of credits and scope.
            if endpoint in refused or (endpoint == SEND and not refused) or problem == "bad-key":
                refused.clear()
                self._alerts.report(problem, None)
