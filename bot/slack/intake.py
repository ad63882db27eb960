"""The Bolt app. All that it does with an event is store it, and only then acknowledge it."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

import structlog
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.response import BoltResponse

from bot.slack import events, payloads
from bot.slack.api import Identity, Slack

log = structlog.get_logger()


def bolt_app(
    slack: Slack, identity: Identity, signing_secret: str | None, store: Callable[[events.Event], Awaitable[None]]
) -> AsyncApp:
    known = AuthorizeResult(enterprise_id=None, team_id=identity.team, bot_user_id=identity.bot_user)

    async def authorize() -> AuthorizeResult:
        # Bolt's own would call auth.test, and acknowledge events unseen if that call failed.
        return known

    async def store_then_ack(body: dict[str, Any]) -> BoltResponse:
        # Middleware, not listeners: it runs before the ack, and also acks selects and unknown events.
        try:
            event = payloads.read(body, identity.bot_user)
        except (KeyError, TypeError, ValueError, AttributeError):
            log.exception("skipped an event of unexpected shape")
            event = None
        try:
            if event:
                await store(event)
        except Exception:
            log.exception("an event could not be stored, and is left for Slack to send again")
            return BoltResponse(status=503)
        return BoltResponse(status=200)

    # Below this level Bolt only remarks on our passing both a client and `authorize`.
    (errors_only := logging.getLogger("slack_bolt")).setLevel(logging.ERROR)
    app = AsyncApp(
        logger=errors_only,
        name="mobilerun-slack",
        client=slack.client,
        authorize=authorize,
        signing_secret=signing_secret,
        request_verification_enabled=signing_secret is not None,
        # The deletion of one of our own messages matters: an open card must be posted again.
        ignoring_self_events_enabled=False,
        attaching_function_token_enabled=False,
        process_before_response=True,
    )
    app.use(store_then_ack)
    return app
