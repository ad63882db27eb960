"""Slack's Web API, with each failure sorted by what may be done about it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, cast

import aiohttp
import structlog
from cachetools import TTLCache
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential_jitter

from bot import clock, metrics, network
from bot.core.ids import UserId
from bot.problems import SetupError
from bot.settings import SOURCES
from bot.slack import errors
from bot.slack.budget import Priority
from bot.slack.errors import Kind
from bot.slack.scheduler import Claim, Scheduler
from bot.unicode import well_formed

Json = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")
Method = Callable[P, Awaitable[AsyncSlackResponse]]
"""A method of `Slack.client`, such as `slack.client.users_info`."""

NO_UNFURLS: Json = {"unfurl_links": False, "unfurl_media": False}
UNCERTAIN_TRIES = 4
RATE_LIMITED_TRIES = 10
DEFAULT_RETRY_AFTER_S = 15
ADVISE_EVERY_S = 600
_TOKEN_CHECKS = ("auth.test", "apps.connections.open")

log = structlog.get_logger()


class SlackError(Exception):
    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class Refused(SlackError):
    """Slack said no, and nothing happened."""

    @property
    def kind(self) -> Kind:
        return errors.kind_of(self.code)


class Uncertain(SlackError):
    """The call may or may not have taken effect."""


class RateLimited(SlackError):
    """Nothing happened, and the scheduler has paused the method."""


@dataclass(frozen=True)
class Identity:
    team: str
    bot_user: UserId
    url: str
    scopes: frozenset[str]
    enterprise: str | None = None

    def link(self, channel: str, ts: str) -> str:
        return permalink(self.url, channel, ts)


def permalink(workspace_url: str, channel: str, ts: str) -> str:
    return f"{workspace_url.rstrip('/')}/archives/{channel}/p{ts.replace('.', '')}"


def name_of(method: Method[...]) -> str:
    """Slack's own name for it, such as `users.info`."""
    return method.__name__.replace("_", ".")


async def until_slack_answers(work: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Waits out an outage, however long. Only for work that is harmless to repeat. A refusal is still raised."""
    retrying = AsyncRetrying(
        retry=retry_if_exception_type((Uncertain, RateLimited)), wait=wait_exponential_jitter(max=30), reraise=True
    )
    return await retrying(work, *args, **kwargs)


class Slack:
    def __init__(self, base_url: str, bot_token: str) -> None:
        self.scheduler = Scheduler()
        self.token_works = True
        self._advised: TTLCache[tuple[str, str], bool] = TTLCache(1000, ADVISE_EVERY_S)
        self.session = network.session()
        # The SDK's own retry would post twice when a connection drops after delivery.
        self.client = AsyncWebClient(bot_token, base_url=base_url, session=self.session, retry_handlers=[])
        self.client.proxy = None  # The SDK read one from the environment. The session chooses for each address.

    async def close(self) -> None:
        await self.session.close()

    async def identify(self, app_token: str | None = None) -> Identity:
        """Check the tokens. The SDK would loop for ever on a bad app token."""
        checks = [
            self._check("SLACK_BOT_TOKEN", self.client.auth_test),
            *([self.check_app_token(app_token)] if app_token else []),
        ]
        answers = await asyncio.gather(*checks, return_exceptions=True)
        if failures := [answer for answer in answers if isinstance(answer, BaseException)]:
            raise SetupError(*dict.fromkeys(map(str, failures)))
        answer = cast(Json, answers[0])
        scopes = frozenset(scope.strip() for scope in answer["scopes"].split(","))
        return Identity(answer["team_id"], answer["user_id"], answer["url"], scopes, answer.get("enterprise_id"))

    async def check_app_token(self, app_token: str) -> Json:
        return await self._check("SLACK_APP_TOKEN", self.client.apps_connections_open, app_token=app_token)

    async def call(self, method: Method[P], priority: Priority, /, *args: P.args, **kwargs: P.kwargs) -> Json:
        """Wait for budget, then call. A call that may have taken effect is repeated, so a repeat must be harmless."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Uncertain),
            stop=stop_after_attempt(UNCERTAIN_TRIES),
            wait=wait_exponential_jitter(multiplier=0.15, jitter=0.1),
            reraise=True,
        )
        return await retrying(self.call_once, method, priority, *args, **kwargs)

    async def call_once(self, method: Method[P], priority: Priority, /, *args: P.args, **kwargs: P.kwargs) -> Json:
        """Like `call`, but tries again only when Slack has said that nothing happened."""
        claim = Claim(name_of(method), str(kwargs.get("channel", "")), priority, clock.monotonic())

        async def granted() -> Json:
            await self.scheduler.ask([claim])
            return await self.send(method, *args, **kwargs)

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(RateLimited), stop=stop_after_attempt(RATE_LIMITED_TRIES), reraise=True
        )
        return await retrying(granted)

    async def send(self, method: Method[P], /, *args: P.args, **kwargs: P.kwargs) -> Json:
        """Call once, for a caller that already holds the scheduler's grant."""
        name = name_of(method)
        metrics.slack_calls.labels(name).inc()
        self.scheduler.sending(name)
        try:
            response = await method(*args, **kwargs)
        except SlackApiError as error:
            raise self._sort(name, str(kwargs.get("channel", "")), error.response) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Uncertain(network.describe(error)) from None
        except AttributeError:  # What the SDK raises for a 200 whose body is text, such as a proxy's.
            raise Uncertain("the answer was not JSON") from None
        assert isinstance(response.data, dict)
        self.token_works = True
        return well_formed(response.data) | {"scopes": response.headers.get("x-oauth-scopes", "")}

    async def respond(self, response_url: str, **message: Any) -> bool:
        """Answer a tap or a command through its `response_url`, which counts against no rate limit."""
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self.session.post(response_url, json=message | NO_UNFURLS) as response:
                return response.ok and '"ok":false' not in (await response.text()).replace(" ", "")
        return False

    def _sort(self, method: str, channel: str, response: Any) -> SlackError:
        status = getattr(response, "status_code", 500)
        body = response.data if isinstance(getattr(response, "data", None), dict) else {}
        code = str(body.get("error") or "")
        kind = errors.kind_of(code)
        if status == 429 or kind is Kind.RATE_LIMITED:
            metrics.rate_limited.labels(method).inc()
            asked = response.headers.get("Retry-After", "")
            self.scheduler.refused(method, channel, int(asked) if asked.isdecimal() else DEFAULT_RETRY_AFTER_S)
            return RateLimited(code or "ratelimited")
        if status >= 500 or not code or kind is Kind.UNCERTAIN:
            return Uncertain(code or f"HTTP {status}")
        if kind in (Kind.APP, Kind.TOKEN) and method not in _TOKEN_CHECKS:  # Those raise `SetupError` instead.
            self.token_works = self.token_works and kind is not Kind.TOKEN
            self._advise(method, code, body.get("needed"))
        return Refused(code)

    def _advise(self, method: str, code: str, needed_scope: str | None) -> None:
        if (method, code) not in self._advised:
            self._advised[method, code] = True
            log.error("Slack refuses the app", method=method, code=code, fix=errors.advice(code, needed_scope))

    async def _check(self, setting: str, method: Method[...], **arguments: Any) -> Json:
        try:
            return await self.call(method, Priority.URGENT, **arguments)
        except Refused as refusal:
            raise SetupError(f"Slack refused {setting} ({refusal.code}). Get it from {SOURCES[setting]}.") from None
        except SlackError as failure:
            raise SetupError(f"Slack can't be reached ({failure.code}). Check the network and SLACK_API_URL.") from None
