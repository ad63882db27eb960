"""What the bot knows about something that happened at Mobilerun."""

from typing import Literal

Evidence = Literal["yes", "no", "unknown"]
"""Silence, a timeout and history that does not reach back far enough are all `unknown`."""

HISTORY_LAG_S = 45
"""For this long after a call, history that does not show its effect proves nothing."""
