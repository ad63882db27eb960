"""Slack's Web API, with each failure sorted by what may be done about it."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot import clock, metrics, network
from bot.problems import SetupError
from bot.settings import SOURCES
from bot.slack.budget import Priority
from bot.slack.scheduler import Claim, Scheduler

Json = dict[str, Any]

NO_UNFURLS = {"unfurl_links": False, "unfurl_media": False}
_BAD_TOKEN = ("invalid_auth", "token_revoked", "token_expired", "account_inactive")
_MAY_HAVE_WORKED = ("internal_error", "fatal_error", "request_timeout", "service_unavailable")


class SlackError(Exception):
    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class Refused(SlackError):
    """Slack said no, and nothing happened."""


class Uncertain(SlackError):
    """The call may or may not have taken effect."""


class RateLimited(SlackError):
    """Nothing happened. The scheduler already knows to wait."""


@dataclass(frozen=True)
class Identity:
    team: str
    bot_user: str
    url: str
    scopes: frozenset[str]

    def link(self, channel: str, ts: str) -> str:
        return f"{self.url.rstrip('/')}/archives/{channel}/p{ts.replace('.', '')}"


class Slack:
    def __init__(self, base_url: str, bot_token: str) -> None:
        self.scheduler = Scheduler()
        self.token_works = True
        self.session = network.session()
        # The SDK's own retry would post twice when a connection drops after delivery.
        self.client = AsyncWebClient(bot_token, base_url=base_url, session=self.session, retry_handlers=[])

    async def close(self) -> None:
        await self.session.close()

    async def identify(self, app_token: str | None = None) -> Identity:
        """Check the tokens. The SDK would loop for ever on a bad app token."""
        checks = [
            self._check("SLACK_BOT_TOKEN", "auth.test"),
            *([self.check_app_token(app_token)] if app_token else []),
        ]
        answers = await asyncio.gather(*checks, return_exceptions=True)
        if failures := [answer for answer in answers if isinstance(answer, BaseException)]:
            raise SetupError(*dict.fromkeys(map(str, failures)))
        answer = cast(Json, answers[0])
        scopes = frozenset(scope.strip() for scope in answer["scopes"].split(","))
        return Identity(answer["team_id"], answer["user_id"], answer["url"], scopes)

    async def check_app_token(self, app_token: str) -> Json:
        return await self._check("SLACK_APP_TOKEN", "apps.connections.open", token=app_token)

    async def call(self, method: str, priority: Priority, *, tries: int = 4, **arguments: Any) -> Json:
        """Wait for budget, then call. Pass `tries=1` unless a repeat is harmless."""
        claim = Claim(method, arguments.get("channel", ""), priority, clock.monotonic())
        pauses = clock.backoff(0.2)
        while True:
            await self.scheduler.ask([claim])
            try:
                return await self.send(method, **arguments)
            except RateLimited:
                continue
            except Uncertain:
                if not (tries := tries - 1):
                    raise
                await asyncio.sleep(next(pauses))

    async def send(self, method: str, **arguments: Any) -> Json:
        """Call once, for a caller that already holds the scheduler's grant."""
        # Every method takes a form, while only some take JSON.
        form = {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in arguments.items()
            if value is not None
        }
        metrics.slack_calls.labels(method).inc()
        try:
            # Slack takes an app token only from the header. The SDK moves it there from `params`, not from `data`.
            token = {"token": form.pop("token")} if "token" in form else None
            response = await self.client.api_call(method, data=form, params=token)
        except SlackApiError as error:
            raise self._sort(method, arguments.get("channel", ""), error.response) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Uncertain(network.describe(error)) from None
        assert isinstance(response.data, dict)
        self.token_works = True
        return response.data | {"scopes": response.headers.get("x-oauth-scopes", "")}

    async def respond(self, response_url: str, **message: Any) -> bool:
        """Answer a tap or a command through its own address, which spends no budget."""
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self.session.post(response_url, json=message | NO_UNFURLS) as response:
                return response.ok and '"ok":false' not in (await response.text()).replace(" ", "")
        return False

    def _sort(self, method: str, channel: str, response: Any) -> SlackError:
        status = getattr(response, "status_code", 500)
        code = response.get("error") if isinstance(getattr(response, "data", None), dict) else None
        if status == 429:
            metrics.rate_limited.labels(method).inc()
            self.scheduler.refused(method, channel, float(response.headers.get("Retry-After", 30)))
            return RateLimited("ratelimited")
        if status >= 500 or not code or code in _MAY_HAVE_WORKED:
            return Uncertain(code or f"HTTP {status}")
        self.token_works = self.token_works and code not in _BAD_TOKEN
        return Refused(code)

    async def _check(self, setting: str, method: str, **arguments: Any) -> Json:
        try:
            return await self.call(method, Priority.URGENT, **arguments)
        except Refused as refusal:
            raise SetupError(f"Slack refused {setting} ({refusal.code}). Get it from {SOURCES[setting]}.") from None
        except Uncertain as failure:
            raise SetupError(f"Slack can't be reached ({failure.code}). Check the network and SLACK_API_URL.") from None
