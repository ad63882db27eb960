"""What only the leading replica runs: the tasks, and the loops that work across them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bot.assistant.client import Assistant
from bot.background import Background
from bot.handlers.dispatch import Dispatcher
from bot.handlers.main_box import MainBox
from bot.policy import Policy
from bot.runtime import dead_cards, gauges
from bot.runtime.alerts import Alerts
from bot.runtime.authority import Authority
from bot.runtime.budget import Budget
from bot.runtime.catch_up.gaps import Gaps
from bot.runtime.catch_up.loop import CatchUp
from bot.runtime.catch_up.reader import Reader
from bot.runtime.chatter import Chatter
from bot.runtime.checkups import Checkups
from bot.runtime.commit import Commits
from bot.runtime.home import Home
from bot.runtime.messenger import Messenger
from bot.runtime.meter import Meter
from bot.runtime.mobilerun_health import MobilerunHealth
from bot.runtime.names import keep_names
from bot.runtime.operators import Operators
from bot.runtime.personal import PersonalMessages
from bot.runtime.polling import Polling
from bot.runtime.queue import SlotQueue
from bot.runtime.reminders import Reminders
from bot.runtime.services import Services
from bot.runtime.session_list import SessionList
from bot.runtime.workspace import Workspace
from bot.settings import Settings
from bot.slack.api import Identity, Slack
from bot.slack.directory import Directory
from bot.slack.hearing import Hearing
from bot.slack.outbox.lanes import Lanes
from bot.store.audit import Audit
from bot.store.database import Database
from bot.store.documents import Documents
from bot.store.inbox import Inbox
from bot.store.patience import until_the_store_answers
from bot.store.records import Records
from bot.store.spend import Spend
from bot.store.threads import Threads
from bot.workers import jobs
from bot.workers.watch import Watcher


@dataclass(frozen=True)
class Replica:
    """What a process opens at its start, and keeps whether or not it leads."""

    settings: Settings
    policy: Policy
    slack: Slack
    identity: Identity
    directory: Directory
    authority: Authority
    database: Database
    assistant: Assistant


class Leader:
    """Lasts for as long as the process holds the store's lock."""

    def __init__(
        self,
        replica: Replica,
        inbox: Inbox,
        chatter: Chatter,
        hearing: Hearing,
        alerts: Alerts,
        records: Records,
        background: Background,
    ) -> None:
        slack, identity, database, wake = replica.slack, replica.identity, replica.database, asyncio.Event()
        commits, documents = Commits(records, wake.set), Documents(database)
        session_list, spend = SessionList(replica.assistant), Spend(database)
        budget = Budget(replica.settings.monthly_budget, spend, alerts)
        self._services = services = Services(
            settings=replica.settings,
            policy=replica.policy,
            slack=slack,
            identity=identity,
            directory=replica.directory,
            lanes=Lanes(streaming=replica.settings.reply_mode == "auto"),
            authority=replica.authority,
            messenger=Messenger(slack, identity, replica.directory, inbox, documents, commits, background),
            assistant=replica.assistant,
            session_list=session_list,
            polling=Polling(),
            alerts=alerts,
            queue=SlotQueue(),
            inbox=inbox,
            gaps=Gaps(Reader(slack, identity.bot_user, chatter), hearing, inbox, background),
            records=records,
            documents=documents,
            commits=commits,
            audit=Audit(database),
            spend=spend,
            budget=budget,
            meter=Meter(spend, budget, session_list, commits, background),
            background=background,
        )
        self.workspace = Workspace(services, wake, partial(jobs.work, services))
        self._catch_up = CatchUp(services, self.workspace.runners, Threads(database), hearing)
        replica.assistant.observe(MobilerunHealth(alerts).answered)

    async def run(self) -> None:
        services, workspace, runners = self._services, self.workspace, self.workspace.runners
        home, personal = Home(services, runners), PersonalMessages(services, runners)
        workspace.on_changed += [home.changed, personal.task_changed, services.meter.task_changed]
        workspace.on_unloaded.append(home.forget)
        for work in (
            self._catch_up.run,
            home.resume,
            personal.resume,
            Reminders(services, runners, personal).run,
            Watcher(services, workspace).run,
            Checkups(services).run,
            Operators(services).run,
            partial(dead_cards.retire, services),
            self._meter,
            partial(keep_names, services),
        ):
            services.background.spawn(self._once_loaded(work))
        services.background.spawn(services.session_list.run())
        with gauges.measuring(runners):
            await workspace.run(Dispatcher(services, home, MainBox(services, runners, personal, home)))

    async def _meter(self) -> None:
        await self._services.meter.run([runner.task for runner in self.workspace.runners.values()])

    async def _once_loaded(self, work: Callable[[], Awaitable[None]]) -> None:
        """Starts the work when the open tasks are in memory, and again if the store fails it."""
        await self.workspace.loaded.wait()
        await until_the_store_answers(work)
