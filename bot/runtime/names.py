"""Stores the names of the people in the audit trail, which `mobilerun-slack audit` reads without a Slack token."""

import asyncio
from contextlib import suppress

from bot import clock
from bot.background import woken
from bot.runtime.services import Services
from bot.slack.api import Refused, until_slack_answers
from bot.slack.budget import Priority
from bot.store.audit import WORKSPACE_URL, Name
from bot.store.records import Changes

AFTER_S = 3
"""Entries come in bursts, and one query does for them all."""
FRESH_S = 7 * 86400


async def keep_names(services: Services) -> None:
    commits = services.commits
    commits.store_document(WORKSPACE_URL, services.identity.url)
    learned_at = {name.id: name.at for name in await services.audit.names()}
    last_id = 0
    while True:
        fresh_since = clock.now() - FRESH_S if last_id else 0  # At the start, only those who have no name yet.
        people, last_id = await services.audit.people_after(last_id)
        for person in people:
            if person.startswith(("U", "W")) and learned_at.get(person, -1) < fresh_since:
                learned_at[person] = clock.now()
                await _learn(person, services)
        await woken(commits.audited)
        await asyncio.sleep(AFTER_S)


async def _learn(person: str, services: Services) -> None:
    slack = services.slack
    with suppress(Refused):
        user = (await until_slack_answers(slack.call, slack.client.users_info, Priority.SPARE, user=person))["user"]
        display = " ".join(((user.get("profile") or {}).get("display_name") or "").split())
        full = " ".join((user.get("real_name") or (user.get("profile") or {}).get("real_name") or "").split())
        name = Name(person, full or display or user.get("name") or person, display, clock.now())
        await services.commits.stored("names", lambda: Changes(names=[name]))
