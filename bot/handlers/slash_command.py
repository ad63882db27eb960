"""`/mobilerun`. With a request, it posts a message that then goes on like any other that mentions the bot."""

from dataclasses import replace

from bot import clock
from bot.core.ids import MessageTs
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.core.requests import STALE_AFTER_S
from bot.core.task import Task
from bot.handlers import commands, limits
from bot.handlers.caller import Caller
from bot.handlers.private_commands import PrivateCommands
from bot.runtime.home import Home
from bot.runtime.messenger import NotPosted
from bot.runtime.services import Services
from bot.slack import events, intent, markup
from bot.slack.outbox.wanted import Wanted
from bot.views import notes, notices


class SlashCommands:
    def __init__(self, services: Services, home: Home, private: PrivateCommands) -> None:
        self._services, self._home, self._private = services, home, private

    async def run(self, command: events.SlashCommand) -> None:
        services, bot_user = self._services, self._services.identity.bot_user
        if not (text := markup.without_address(command.text, bot_user)):
            return services.messenger.respond(command, notes.YOUR_TASKS, await self._home.task_list(command.user))
        if (named := commands.read(text)) and named.is_private:
            await self._private.run(named, Caller(command), Task(command.channel, MessageTs("")))
            return None
        if named or intent.read_stop(text, bot_user):
            raise Refusal(Reason.HELP)
        await services.authority.requester(command.user, command.channel)
        if clock.now() - command.at > STALE_AFTER_S:
            return await services.messenger.send_direct(command.identity, command.user, notes.command_missed(text))
        # Addressed to the bot, so that it may open with somebody's name.
        request = Post(MessageTs(""), command.user, f"<@{bot_user}> {text}")
        if too_long := limits.too_long(request):
            raise too_long
        return await self._open_thread(command, request)

    async def _open_thread(self, command: events.SlashCommand, request: Post) -> None:
        messenger, opening = self._services.messenger, Wanted("opening", notices.paragraphs(notes.opening(request)))
        try:
            root = await messenger.post_once(command.identity, command.channel, opening)
        except NotPosted as failure:
            told = notes.not_opened(notices.why_unreachable(failure.code))
            return await messenger.send_direct(command.identity, command.user, told)
        mention = events.MessagePosted(
            channel=command.channel, root=root, post=replace(request, ts=root), mentioned=True
        )
        return await self._services.inbox.add(*events.as_row(mention))
