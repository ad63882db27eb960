"""Checks the policy's rules and the scopes at the start, and the approvers and the session list every ten minutes."""

import asyncio
from contextlib import suppress
from pathlib import Path

from bot import manifest
from bot.assistant import errors
from bot.policy import Policy
from bot.problems import SetupError
from bot.runtime.services import Services
from bot.slack.api import SlackError
from bot.slack.directory import Directory
from bot.views import alerts as words

FIRST_AFTER_S, EVERY_S = 60, 600
"""Not at once, so that the work that a start resumes has Slack's budget to itself."""


async def check_rules(policy: Policy, file: Path | None, directory: Directory) -> None:
    """Refuses to start with a rule whose approvers Slack does not know. One that Slack can't be asked about passes."""
    for number, rule in enumerate(policy.rules, 1):
        try:
            people = await asyncio.gather(*map(directory.active_people, rule.approvers))
        except SlackError:
            continue
        if rule.approvers and len(frozenset().union(*people)) < rule.approvals:
            unknown = [approver for approver, found in zip(rule.approvers, people, strict=True) if not found]
            why = f"Slack knows no active person for {', '.join(unknown)}" if unknown else "its group is too small"
            raise SetupError(f"{file}: nobody could satisfy rule {number}, because {why}.")


class Checkups:
    def __init__(self, services: Services) -> None:
        self._services, self._alerts = services, services.alerts

    async def run(self) -> None:
        missing = manifest.scopes() - self._services.identity.scopes
        self._alerts.report("scopes", words.missing_scopes(missing) if missing else None)
        await asyncio.sleep(FIRST_AFTER_S)
        while True:
            self._check_the_session_list()
            with suppress(SlackError):
                await self._check_approvers()
            await asyncio.sleep(EVERY_S)

    def _check_the_session_list(self) -> None:
        """`MobilerunHealth` reports its other failures."""
        failure = self._services.session_list.failure
        if isinstance(failure, errors.TooLarge):
            self._alerts.report("session-list", words.session_list_too_large(failure.limit_mb))
        elif isinstance(failure, errors.Rejected | errors.Gone):
            self._alerts.report("session-list", words.session_list_refused(failure.status))
        elif not failure:
            self._alerts.report("session-list", None)

    async def _check_approvers(self) -> None:
        """Stricter than `check_rules`: it covers `APPROVERS` too, and looks up the members of groups."""
        policy = self._services.policy
        needs = {"`APPROVERS`": (policy.approvers, 1)} | {
            f"Rule {number} of the policy file": (rule.approvers or policy.approvers, rule.approvals)
            for number, rule in enumerate(policy.rules, 1)
        }
        for where, (named, needed) in needs.items():
            if len(await self._services.authority.first_active(named, needed)) < needed:
                return self._alerts.report("approvers", words.too_few_approvers(where, needed))
        return self._alerts.report("approvers", None)
