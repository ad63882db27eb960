"""`doctor`: one line for each thing that the bot needs, with the fix."""

import asyncio
import os
from contextlib import AsyncExitStack
from pathlib import Path

from yarl import URL

from bot import logs
from bot.assistant.client import Assistant
from bot.cli import checks
from bot.cli.live import mobilerun_steps, slack_steps, steps
from bot.cli.report import Report
from bot.network import certificates, proxies
from bot.policy import Policy
from bot.problems import SetupError
from bot.settings import Settings
from bot.slack.api import Slack
from bot.store.audit import Audit
from bot.store.database import Database
from bot.store.location import locate


def doctor(*, live: bool) -> bool:
    logs.configure(quiet=True)
    return asyncio.run(examine(live=live))


async def examine(*, live: bool) -> bool:
    report = Report()
    with report.line("Settings") as found:
        settings = Settings.load()
        found.append("Socket Mode" if settings.slack_app_token else "HTTP (only Slack can check the signing secret)")
    if report.healthy:
        with report.line("Network") as found:
            found.append(_describe_network(settings))
        await _examine(settings, report, live=live)
    return report.healthy


async def _examine(settings: Settings, report: Report, *, live: bool) -> None:
    async with AsyncExitStack() as stack:
        slack = Slack(settings.slack_api_url, settings.slack_bot_token.get_secret_value())
        stack.push_async_callback(slack.close)
        assistant = Assistant(
            settings.mobilerun_base_url, settings.mobilerun_api_key.get_secret_value(), settings.mobilerun_agent
        )
        stack.push_async_callback(assistant.close)
        identity, always_allowed = None, set()
        with report.line("Bot token") as found:
            identity = await slack.identify()
            found.append(f"{identity.bot_user} in {identity.url}")
        if settings.slack_app_token:
            with report.line("App token") as found:
                await slack.check_app_token(settings.slack_app_token.get_secret_value())
                found.append("accepted")
        if identity:
            with report.line("Scopes") as found:
                found.append(checks.scopes(identity))
            with report.line("Approvers") as found:
                found.append(await checks.approvers(slack, identity, settings.approvers))
        if identity or settings.database_url:
            with report.line("Store") as found:
                database = Database(locate(settings, identity.bot_user if identity else None))
                stack.push_async_callback(database.close)
                if in_use := await database.vet(identity.bot_user if identity else None):
                    trail = await Audit.of_any_format(database)
                    always_allowed = {entry.action for entry in await trail.lasting_approvals()}
                found.append(_describe(database, in_use=in_use))
        with report.line("Policy") as found:
            policy = Policy.load(settings.policy_file, settings.approvers)
            policy.check_against(always_allowed)
            for rule in policy.rules if identity else ():
                assert identity
                await checks.approvers(slack, identity, rule.approvers)
            found.append(f"{len(policy.rules)} rule(s)" if policy.rules else "no file, so any one approver decides")
        with report.line("Mobilerun key") as found:
            found.append(await checks.mobilerun_key(assistant))
        if live:
            print(steps.heading())
            await slack_steps.run(report, slack, identity, settings)
            await mobilerun_steps.run(report, assistant)


def _describe_network(settings: Settings) -> str:
    routes = []
    for service, address in {"Slack": settings.slack_api_url, "Mobilerun": settings.mobilerun_base_url}.items():
        proxy = proxies.proxy_for(URL(address))
        routes.append(f"{service} through the proxy in {proxy.variable}" if proxy else f"{service} with no proxy")
    return ", ".join([*routes, *(f"also trusting {name}" for name in certificates.VARIABLES if os.environ.get(name))])


def _describe(database: Database, *, in_use: bool) -> str:
    place = database.location
    if not isinstance(place, Path):
        return "PostgreSQL" + ("" if in_use else ", set up at the first run")
    nearest = next(path for path in (place, *place.parents) if path.exists())
    if not os.access(nearest, os.W_OK) or (nearest != place and not nearest.is_dir()):
        raise SetupError(f"{nearest} can't be written. Fix its permissions, or set DATABASE_URL.")
    return f"{place}" + ("" if in_use else ", created at the first run")
