"""What the leading replica runs: the tasks, and the loops that work across them."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from bot.handlers.dispatch import Dispatcher
from bot.handlers.main_box import MainBox
from bot.runtime import dead_cards
from bot.runtime.checkups import Checkups
from bot.runtime.home import Home
from bot.runtime.mobilerun_health import MobilerunHealth
from bot.runtime.names import keep_names
from bot.runtime.operators import Operators
from bot.runtime.personal import PersonalMessages
from bot.runtime.reminders import Reminders
from bot.runtime.services import Services
from bot.runtime.workspace import Workspace
from bot.store.patience import until_the_store_answers
from bot.workers import jobs
from bot.workers.watch import Watcher


class Leader:
    def __init__(self, services: Services, wake: asyncio.Event) -> None:
        self.workspace = Workspace(services, wake, partial(jobs.work, services))
        self._services = services
        services.assistant.observe(MobilerunHealth(services.alerts).answered)

    async def run(self) -> None:
        services, workspace, runners = self._services, self.workspace, self.workspace.runners
        home, personal = Home(services, runners), PersonalMessages(services, runners)
        workspace.on_changed += [home.changed, personal.task_changed]
        workspace.on_unloaded.append(home.forget)
        for work in (home.resume, personal.resume, Reminders(services, runners, personal).run):
            self.once_loaded(work)
        for work in (Watcher(services, workspace).run, Checkups(services).run, Operators(services).run):
            self.once_loaded(work)
        self.once_loaded(partial(dead_cards.retire, services))
        workspace.on_changed.append(services.meter.task_changed)
        self.once_loaded(self._meter)
        self.once_loaded(partial(keep_names, services))
        services.background.spawn(services.session_list.run())
        await workspace.run(Dispatcher(services, home, MainBox(services, runners, personal, home)))

    async def _meter(self) -> None:
        await self._services.meter.run([runner.task for runner in self.workspace.runners.values()])

    def once_loaded(self, work: Callable[[], Awaitable[None]]) -> None:
        """Starts the work when the open tasks are in memory."""

        async def start() -> None:
            await self.workspace.loaded.wait()
            await until_the_store_answers(work)

        self._services.background.spawn(start())
