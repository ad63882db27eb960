"""Tells operators of each alert by direct message: once when it is raised, and once when it is over."""

import structlog
from pydantic import BaseModel, TypeAdapter

from bot import clock
from bot.background import woken
from bot.core.ids import TaskKey, thread_of
from bot.runtime.alerts import Alert
from bot.runtime.services import Services
from bot.slack.api import Refused, until_slack_answers
from bot.views import alerts as words

DOCUMENT = "alerts"
NOTE = "for-operators:"
"""Starts the key of a document that holds something to tell them just once."""
MOST_TOLD = 5
OVER_AFTER_S = 60
"""A problem that comes back sooner is the same one, so one that comes and goes is not told again and again."""
FORGET_A_TASK_AFTER_S = 86400

log = structlog.get_logger()


class _Raised(BaseModel):
    alert: Alert
    advice: str
    at: float
    told: bool = False


_STORED = TypeAdapter(list[_Raised])


class Operators:
    def __init__(self, services: Services) -> None:
        self._services, self._alerts = services, services.alerts
        self._raised: dict[Alert, _Raised] = {}
        self._absent_since: dict[Alert, float] = {}

    async def run(self) -> None:
        for stored in _STORED.validate_json(await self._services.documents.get(DOCUMENT) or "[]"):
            self._raised[stored.alert] = stored
            if stored.alert not in self._alerts.checked:  # A restart does not end a problem.
                self._alerts.report(stored.alert.problem, stored.advice, stored.alert.task)
        for about, markup in (await self._services.documents.starting_with(NOTE)).items():
            await self._tell(about, markup)
            await self._services.commits.store_document(NOTE + about, None)
        while True:
            await self._tell_what_is_new()
            await self._tell_what_is_over()
            await woken(self._alerts.changed, OVER_AFTER_S / 4 if self._raised else None)

    async def _tell(self, about: str, markup: str) -> None:
        """Once for each `about`, however often this is called."""
        services = self._services
        try:
            people = await until_slack_answers(services.authority.first_active, services.settings.operators, MOST_TOLD)
        except Refused as refusal:
            log.warning("the operators can't be looked up, and so are not told", code=refusal.code)
            return
        for person in people:
            await services.messenger.send_direct(about, person, markup)

    async def _tell_what_is_new(self) -> None:
        for alert, advice in list(self._alerts.active.items()):
            self._absent_since.pop(alert, None)
            raised = self._raised.setdefault(alert, _Raised(alert=alert, advice=advice, at=clock.now()))
            if not raised.told:
                await self._save()  # `raised.at` is part of the DM's identity, so after a crash it is not sent twice.
                await self._tell(_name("raised", raised), words.raised(advice, self._link(alert)))
                raised.told = True
                await self._save()

    async def _tell_what_is_over(self) -> None:
        for alert, raised in list(self._raised.items()):
            if alert.task and clock.now() - raised.at > FORGET_A_TASK_AFTER_S:  # Its task may stay set aside for ever.
                self._alerts.report(alert.problem, None, alert.task)
            elif alert in self._alerts.active:
                continue
            elif clock.now() - self._absent_since.setdefault(alert, clock.now()) >= OVER_AFTER_S:
                await self._tell(_name("over", raised), words.over(raised.advice, self._link(alert)))
            else:
                continue
            del self._raised[alert]
            self._absent_since.pop(alert, None)
            await self._save()

    async def _save(self) -> None:
        body = _STORED.dump_json(list(self._raised.values())).decode() if self._raised else None
        await self._services.commits.store_document(DOCUMENT, body)

    def _link(self, alert: Alert) -> str | None:
        return self._services.identity.link(*thread_of(TaskKey(alert.task))) if alert.task else None


def _name(stage: str, raised: _Raised) -> str:
    return f"{stage}:{raised.alert.problem}:{raised.alert.task}:{raised.at}"
