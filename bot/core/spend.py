"""Shares a session's cost out among its turns. Mobilerun gives only the session's total, so a turn's is a difference.

A session's turns always add up to the highest total that was read. So a reading can be repeated, or missed, or come
late, and no cost is doubled or lost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

MICROS_PER_USD = 1_000_000
LATE_COST_S = 120
"""How long after a turn a rise in the total is still put down to it."""


@dataclass(frozen=True)
class TurnCost:
    id: str
    kind: Literal["turn", "earlier", "outside"]
    """`earlier` is what a session cost before costs were recorded. `outside` is what it cost with no turn in sight."""
    at: float
    task: str
    channel: str
    session: str
    askers: str = ""
    """Ids of people, or of an app, with spaces between."""
    micros: int | None = None
    """Millionths of a dollar. None until the total has been read."""
    read_at: float | None = None
    """When the total was first read after its end."""
    estimated: bool = False
    """One reading covered both it and another turn."""


def share_out(turns: Sequence[TurnCost], total: int, running: str | None, now: float) -> list[TurnCost]:
    """The turns that a reading changes or adds. `turns` are all of one session's, oldest first."""
    rise = max(total - sum(turn.micros or 0 for turn in turns), 0)
    ended = [turn for turn in turns if turn.read_at is None and turn.id != running]
    unread = [*ended, *(turn for turn in turns if turn.id == running)]
    if not unread:
        return [_late(turns[-1], rise, now)] if rise else []
    # A turn that began since the last reading has had seconds to spend, so those before it take the rise.
    takers = [turn for turn in ended if turn.kind == "earlier"] or ended or unread
    each, rest = divmod(rise, len(takers))
    shares = {turn.id: each + (index < rest) for index, turn in enumerate(takers)}
    read = [
        replace(
            turn,
            micros=(turn.micros or 0) + shares.get(turn.id, 0),
            read_at=turn.read_at if turn.id == running else now,
            estimated=turn.estimated or (rise > 0 and len(unread) > 1),
        )
        for turn in unread
    ]
    return [turn for turn in read if turn not in unread]


def _late(last: TurnCost, rise: int, now: float) -> TurnCost:
    if last.kind != "earlier" and now - (last.read_at or now) < LATE_COST_S:
        return replace(last, micros=(last.micros or 0) + rise)
    ident = f"outside:{last.session}:{now}"
    return TurnCost(ident, "outside", now, last.task, last.channel, last.session, micros=rise, read_at=now)
