"""How every outgoing connection is made. Slack's SDK needs aiohttp and Mobilerun's client httpx: both obey this."""

from bot.network.clients import session, transport
from bot.network.failures import describe

__all__ = ["describe", "session", "transport"]
