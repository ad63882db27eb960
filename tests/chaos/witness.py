"""Notes which decisions the bot can't prove, since only those may be shown as unconfirmed."""

import math

from aiohttp import web

from bot.sandbox.faults import Faults

JUST_BEFORE_S = 10


class Witness(Faults):
    def __init__(self, assistant, now):
        super().__init__()
        self.unprovable = set()
        """By Mobilerun's id for the card."""
        self._assistant, self._now = assistant, now
        self._arrived_at, self._history_failed_at = {}, {}

    async def around(self, call, arguments, request, carry_out):
        answer = await super().around(call, arguments, request, carry_out)
        failed, session = isinstance(answer, web.Response) and answer.status >= 400, arguments.get("sessionId")
        card = arguments.get("permissionId") or arguments.get("questionId")
        if call == "history" and failed:
            self._history_failed_at[session or arguments["id"]] = self._now()
        elif card and card in dict(self._assistant.replies):
            self._arrived_at[card] = self._now()
            may_go_without_history = arguments.get("response") not in ("once", "always")
            if failed or (may_go_without_history and self._just_now(self._history_failed_at.get(session))):
                self.unprovable.add(card)
        return answer

    def bot_was_killed(self, cards_with_buttons):
        """It may have died between Mobilerun's answer and storing that."""
        self.unprovable |= {card for card in cards_with_buttons if self._just_now(self._arrived_at.get(card))}

    def _just_now(self, at):
        return self._now() - (at or -math.inf) < JUST_BEFORE_S
