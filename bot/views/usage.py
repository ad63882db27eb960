"""What has been spent: a month's usage, a task's cost, and the budget."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.core.ids import is_direct_message
from bot.core.spend import MICROS_PER_USD, TurnCost
from bot.slack.blocks import mention
from bot.slack.outbox.wanted import Content
from bot.store.spend import Total
from bot.views import long_list
from bot.views.format import count

BUDGET_LOW = (
    "The bot has spent {percent}% of this month's `MONTHLY_BUDGET`. At 100% it holds new requests. "
    "`/mobilerun usage` shows where it went."
)
BUDGET_USED_UP = (
    "This month's `MONTHLY_BUDGET` is used up. Running turns finish, and new requests are held. "
    "Raise it and restart the bot, or wait for next month (UTC)."
)
MOST_PEOPLE, MOST_CHANNELS = 400, 200
_SCOPE = "_Only this bot's sessions are counted, by the month (UTC) in which each turn began._"


@dataclass
class _Sum:
    turns: int = 0
    micros: float = 0

    def __str__(self) -> str:
        return f"{dollars(self.micros)} in {count(self.turns, 'turn')}"


def dollars(micros: float) -> str:
    usd = micros / MICROS_PER_USD
    return "under $0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def task_cost(turns: Sequence[TurnCost], running: str | None) -> str:
    if all(turn.micros is None for turn in turns):
        return "not known"
    is_whole = all(turn.read_at or (turn.id == running and turn.micros is not None) for turn in turns)
    return ("" if is_whole else "at least ") + dollars(sum(turn.micros or 0 for turn in turns))


def own(month: str, totals: Sequence[Total]) -> list[Content]:
    """A turn that several people asked for is split evenly."""
    shares = [Total("", each.channel, each.turns, each.micros // len(each.askers.split())) for each in totals]
    lines = [f"*{_sum(shares)}*", *_by_channel(shares), _SCOPE]
    return long_list.messages(f"Your usage in {month}", lines)


def everyone(month: str, totals: Sequence[Total], budget: int | None) -> list[Content]:
    spent = _sum(totals)
    of_budget = f" · {int(spent.micros * 100 // budget)}% of the budget of {dollars(budget)}" if budget else ""
    by_person = _ranked("By person", totals, _askers, MOST_PEOPLE)
    return long_list.messages(f"Usage in {month}", [f"*{spent}*{of_budget}", *by_person, *_by_channel(totals), _SCOPE])


def _sum(totals: Sequence[Total]) -> _Sum:
    return _Sum(sum(each.turns for each in totals), sum(each.micros for each in totals))


def _by_channel(totals: Sequence[Total]) -> list[str]:
    def channel(total: Total) -> list[str]:
        return ["Direct messages" if is_direct_message(total.channel) else f"<#{total.channel}>"]

    return _ranked("By channel", totals, channel, MOST_CHANNELS)


def _askers(total: Total) -> list[str]:
    named = [mention(asker) if asker.startswith(("U", "W")) else f"App `{asker}`" for asker in total.askers.split()]
    return named or ["Outside Slack"]


def _ranked(heading: str, totals: Sequence[Total], labels: Callable[[Total], list[str]], most: int) -> list[str]:
    sums: defaultdict[str, _Sum] = defaultdict(_Sum)
    for total in totals:
        for label in (sharing := labels(total)):
            sums[label].turns += total.turns
            sums[label].micros += total.micros / len(sharing)
    ranked = sorted(sums.items(), key=lambda entry: (-entry[1].micros, entry[0]))
    lines = [f"{label}: {its}" for label, its in ranked[:most]]
    if rest := ranked[most:]:
        lines.append(f"{count(len(rest), 'other')}: {dollars(sum(its.micros for _, its in rest))}")
    return [f"\n*{heading}*", *lines] if lines else []
