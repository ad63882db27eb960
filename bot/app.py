"""What every replica runs: the listeners, the HTTP routes, and the bid to lead. `leader.py` wires the rest."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from pathlib import Path

import structlog

from bot import clock, listeners, server
from bot.assistant.client import Assistant
from bot.background import Background, first_of
from bot.handlers.modals import Modals
from bot.leader import Leader, Replica
from bot.policy import Policy
from bot.runtime.alerts import Alerts
from bot.runtime.authority import Authority
from bot.runtime.chatter import Chatter
from bot.runtime.checkups import check_rules
from bot.runtime.restore import make_safe_if_restored
from bot.runtime.workspace import Workspace
from bot.settings import Settings
from bot.slack.api import Slack
from bot.slack.directory import Directory
from bot.slack.hearing import Hearing
from bot.slack.socket_mode import SocketMode
from bot.store import lease
from bot.store.audit import Audit
from bot.store.database import Database
from bot.store.errors import StoreError
from bot.store.inbox import Inbox
from bot.store.location import locate
from bot.store.records import Records
from bot.store.threads import Threads

HEALTH_WITHIN_S = 3

log = structlog.get_logger()


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator["App"]:
    """Serves for as long as the block lasts. Leaving it aborts no turn: the next process resumes them."""
    policy = Policy.load(settings.policy_file, settings.approvers)
    async with AsyncExitStack() as stack:
        slack = Slack(settings.slack_api_url, settings.slack_bot_token.get_secret_value())
        stack.push_async_callback(slack.close)
        identity = await slack.identify(
            settings.slack_app_token.get_secret_value() if settings.slack_app_token else None
        )
        directory = Directory(slack, identity)
        await check_rules(policy, settings.policy_file, directory)
        location = locate(settings, identity.bot_user)
        if isinstance(location, Path):
            await stack.enter_async_context(lease.sole_use_of(location))
        database = Database(location)
        stack.push_async_callback(database.close)
        await database.prepare(identity.team, identity.bot_user)
        policy.check_against({entry.action for entry in await Audit(database).lasting_approvals()})
        assistant = Assistant(
            settings.mobilerun_base_url, settings.mobilerun_api_key.get_secret_value(), settings.mobilerun_agent
        )
        stack.push_async_callback(assistant.close)
        await make_safe_if_restored(database, assistant, identity.team)
        authority = Authority(settings, policy, directory)
        app = App(Replica(settings, policy, slack, identity, directory, authority, database, assistant))
        await app.start(stack)
        yield app


class App:
    def __init__(self, replica: Replica) -> None:
        self._replica, self._slack, self._database = replica, replica.slack, replica.database
        self._background, self._alerts = Background(), Alerts()
        self._inbox = Inbox(self._database, self._background, self._event_stored)
        self._hearing, threads = Hearing(), Threads(self._database)
        self._chatter = Chatter(replica.identity.bot_user, replica.authority, threads, self._inbox, self._background)
        self._socket: SocketMode | None = None
        self._workspace: Workspace | None = None
        self.port = 0

    async def start(self, stack: AsyncExitStack) -> None:
        replica, settings, identity = self._replica, self._replica.settings, self._replica.identity
        stack.push_async_callback(self._background.aclose)
        secret = None if settings.slack_app_token else settings.slack_signing_secret
        bolt = listeners.bolt_app(self._slack, identity, secret.get_secret_value() if secret else None)
        modals = Modals(self._slack, replica.policy, replica.authority, Records(self._database.transaction))
        listeners.listen(bolt, identity, self._inbox, self._chatter, modals, self._hearing)
        routes = server.routes(self._health, self._facts, bolt if secret else None)
        self.port = await stack.enter_async_context(server.listening(routes, settings.listen_on, settings.port, "PORT"))
        if settings.metrics_port:
            await stack.enter_async_context(
                server.listening(server.metrics_routes(), settings.listen_on, settings.metrics_port, "METRICS_PORT")
            )
        if settings.slack_app_token:
            self._socket = SocketMode(bolt, settings.slack_app_token.get_secret_value(), self._hearing)
            self._background.spawn(self._socket.run())
        self._leading = self._background.spawn(self._lead())
        stack.push_async_callback(self._drain)
        log.info("serving", mode="socket" if self._socket else "http", port=self.port, team=identity.team)

    async def until_it_fails(self) -> None:
        """A process that only stored events, and ran none, would look healthy while doing nothing."""
        await asyncio.shield(self._leading)

    def _event_stored(self) -> None:
        if self._workspace:
            self._workspace.event_stored()

    async def _health(self) -> dict[str, bool]:
        store = False
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(HEALTH_WITHIN_S):
                await self._database.probe()
                store = True
        return {"store": store, "slack": self._slack.token_works and (not self._socket or self._socket.connected)}

    def _facts(self) -> dict[str, object]:
        """These fail no probe, since a restart would not help."""
        return {
            "role": "leader" if self._workspace else "standby",
            "problems": self._alerts.by_problem,
            "events": self._hearing.facts,
        }

    async def _drain(self) -> None:
        if self._workspace:
            await self._workspace.drain()

    async def _lead(self) -> None:
        if isinstance(self._database.location, Path):  # We hold the file's lock already.
            async with aclosing(Background()) as work:
                return await self._run_workspace(self._database.transaction, work)
        while True:
            with suppress(StoreError):
                # The lease ends before the work is waited for, since a query on a dead connection can't be cancelled.
                lead = lease.PostgresLease.acquire(self._database, self._event_stored)
                async with aclosing(Background()) as work, lead as held:
                    await first_of(self._run_workspace(held.transaction, work), held.until_in_doubt())
            log.warning("not leading: the database's lock can't be confirmed")
            await asyncio.sleep(next(clock.backoff(1)))

    async def _run_workspace(self, transaction: lease.Transaction, background: Background) -> None:
        records = Records(transaction)
        leader = Leader(self._replica, self._inbox, self._chatter, self._hearing, self._alerts, records, background)
        self._workspace = leader.workspace
        log.info("running the workspace")
        try:
            await asyncio.shield(background.spawn(leader.run()))
        finally:
            self._workspace, self._alerts = None, Alerts()  # The next leader takes the problems over.
            background.cancel()
