"""Setting aside a task whose record the store can't read or won't take, so that no rule can be applied to it."""

import re
from contextlib import suppress

from tenacity import AsyncRetrying, retry_if_exception_type, wait_exponential_jitter

from bot.assistant import errors
from bot.core.ids import SessionId, TaskKey, UserId, thread_of
from bot.core.notices import SetAside
from bot.runtime.services import Services
from bot.views import alerts, notices

DOCUMENT = "set-aside:"
_SESSION = re.compile(r'"state":\s*\{[^{}]*"id":\s*"([^"]+)"[^{}]*"stage"')
"""The record may not even be JSON any more."""


async def give_up_on(services: Services, key: TaskKey, record: str) -> None:
    """Tells its askers, and aborts its turn if the record still names a session."""
    done = DOCUMENT + key
    if await services.documents.get(done):  # Its session may have gone on in the dashboard since.
        return
    services.alerts.report("set-aside", alerts.SET_ASIDE, key)
    told = notices.markup(SetAside(), services.identity.link(*thread_of(key)))
    for asker in await services.records.askers_of(key):
        await services.messenger.send_direct(done, UserId(asker), told)
    if session := _SESSION.search(record):
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(errors.Unavailable), wait=wait_exponential_jitter(max=60)
        )
        with suppress(errors.AssistantError):
            await retrying(services.assistant.abort, SessionId(session[1]), None)
    services.commits.store_document(done, "{}")
