"""The Bolt app. Each listener stores its event, and only then is the event acknowledged.

`handlers/dispatch.py` takes it from there, on whichever replica runs the tasks.
"""

import logging
import re
from collections.abc import Awaitable, Callable

import structlog
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.response import BoltResponse

from bot.handlers.modals import Modals
from bot.runtime.chatter import Chatter
from bot.slack import buttons, events, payloads
from bot.slack.api import Identity, Json, Slack
from bot.slack.hearing import Hearing
from bot.slack.twins import Twins
from bot.store.errors import StoreError
from bot.store.inbox import Inbox
from bot.unicode import well_formed
from bot.views import rejection

log = structlog.get_logger()


def listen(app: AsyncApp, identity: Identity, inbox: Inbox, chatter: Chatter, modals: Modals, hearing: Hearing) -> None:
    twins = Twins()

    async def store(event: events.Event | None) -> None:
        if event:
            await inbox.add(*events.as_row(event))

    @app.use
    async def note_hearing(next: Callable[[], Awaitable[None]]) -> None:
        hearing.heard()
        await next()

    @app.event("app_mention")
    async def app_mention(event: Json) -> None:
        mention = payloads.message_event(well_formed(event), identity.bot_user)
        if mention and "files" not in event and "edited" not in event:
            await twins.wait_for_message(mention.identity)
        await store(mention)

    @app.event("message")
    async def message(event: Json) -> None:
        hearing.heard_message(float(event["ts"]))
        written = payloads.message_event(well_formed(event), identity.bot_user)
        await store(written and await chatter.sift(written))
        if isinstance(written, events.MessagePosted) and written.mentioned:
            twins.message_stored(written.identity)

    @app.event("app_home_opened")
    async def app_home_opened(body: Json) -> None:
        await store(payloads.home_opened(body))

    @app.command("/mobilerun")
    async def slash_command(ack: AsyncAck, body: Json) -> None:
        await store(payloads.slash_command(well_formed(body)))
        await ack()

    @app.action(
        re.compile(
            "^(once|always|reject|answer|dismiss|use_message|stop|stop_and_send|continue|release|discard|send_reason"
            "|screen|screen_picked)$"
        )
    )
    async def button(ack: AsyncAck, body: Json) -> None:
        await store(payloads.tap(well_formed(body)))
        await ack()

    @app.action("view")
    async def full_request(ack: AsyncAck, body: Json) -> None:
        await store(await modals.open_for_full_request(payloads.tap(well_formed(body)), body["trigger_id"]))
        await ack()

    @app.action("add_reason")
    async def add_reason(ack: AsyncAck, body: Json) -> None:
        tap = payloads.tap(well_formed(body))
        if not await modals.open_reason_form(tap, body["trigger_id"]):
            await store(tap)  # So that the person is told why.
        await ack()

    @app.view("give_reason")
    async def give_reason(ack: AsyncAck, body: Json) -> None:
        submitted = payloads.submission(well_formed(body))
        if "".join(submitted.inputs[rejection.FIELD]).strip():
            await store(submitted)
            await ack()
        else:
            await ack(response_action="errors", errors={rejection.FIELD: rejection.EMPTY})

    @app.action(re.compile(rf"^({buttons.LINK_ACTION}|pick:\d+)$"))
    async def link_or_select(ack: AsyncAck) -> None:
        await ack()  # A link needs nothing from us, and a select is read on Submit.

    @app.error
    async def failed(error: Exception) -> BoltResponse:
        if isinstance(error, StoreError):
            hearing.not_stored()
            log.error("an event could not be stored, and is left for Slack to send again", cause=str(error))
            return BoltResponse(status=503)
        log.error("skipped an event of unexpected kind or shape", exc_info=error)
        return BoltResponse(status=200)


def bolt_app(slack: Slack, identity: Identity, signing_secret: str | None) -> AsyncApp:
    known = AuthorizeResult(enterprise_id=None, team_id=identity.team, bot_user_id=identity.bot_user)

    async def authorize() -> AuthorizeResult:
        # Bolt's own would call auth.test, and acknowledge events unseen if that call failed.
        return known

    # Below this level Bolt only remarks on our passing both a client and `authorize`.
    (errors_only := logging.getLogger("slack_bolt")).setLevel(logging.ERROR)
    return AsyncApp(
        logger=errors_only,
        name="mobilerun-slack",
        client=slack.client,
        authorize=authorize,
        signing_secret=signing_secret,
        request_verification_enabled=signing_secret is not None,
        # The deletion of one of our own messages matters: an open card must be posted again.
        ignoring_self_events_enabled=False,
        attaching_function_token_enabled=False,
        process_before_response=True,  # By default Bolt acknowledges first, and a crash would lose the event.
        raise_error_for_unhandled_request=True,  # Or Slack would repeat an event that has no listener.
    )
