"""`MONTHLY_BUDGET`: tells operators as it runs out, and says when new requests must be held."""

from decimal import Decimal

from bot.core.spend import MICROS_PER_USD
from bot.runtime.alerts import Alerts
from bot.runtime.month import Month
from bot.store.patience import until_the_store_answers
from bot.store.spend import Spend
from bot.views import usage

WARN_AT_PERCENT = 80


class Budget:
    def __init__(self, usd: Decimal | None, spend: Spend, alerts: Alerts) -> None:
        self.micros = int(usd * MICROS_PER_USD) if usd else None
        self._spend, self._alerts = spend, alerts
        self._counted: Month | None = None
        self.used_up = False
        """By the costs that have been read so far."""

    @property
    def is_counted(self) -> bool:
        """False at the start, and when the month has turned."""
        return self._counted == Month.current()

    async def recount(self) -> None:
        month, limit = Month.current(), self.micros or 0
        spent = await until_the_store_answers(self._spend.between, month.start, month.end) if limit else 0
        self._counted, self.used_up = month, 0 < limit <= spent
        is_low = limit > 0 and spent * 100 >= limit * WARN_AT_PERCENT
        self._alerts.report("budget-low", usage.BUDGET_LOW.format(percent=WARN_AT_PERCENT) if is_low else None)
        self._alerts.report("budget-used-up", usage.BUDGET_USED_UP if self.used_up else None)
