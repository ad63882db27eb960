"""Commands that need no task, spend no turn, and are answered in private. They work by mention and by slash."""

from collections.abc import Sequence

from bot.core.change import Input
from bot.core.task import Task
from bot.handlers import reports
from bot.handlers.caller import Caller
from bot.handlers.commands import Command
from bot.handlers.devices import list_devices
from bot.handlers.screen import Screens
from bot.runtime.services import Services


class PrivateCommands:
    def __init__(self, services: Services, screens: Screens) -> None:
        self._services, self._screens = services, screens

    async def run(self, command: Command, caller: Caller, task: Task) -> Sequence[Input]:
        """`task` stands for the thread, and need not exist."""
        match command.name:
            case "screen":
                return await self._screens.typed(caller, task, command.argument)
            case "devices":
                await list_devices(caller, task.channel, self._services)
            case "usage":
                await reports.usage(caller, task.channel, command.argument, self._services)
            case "audit":
                await reports.audit(caller, task, command.argument, self._services)
        return []
