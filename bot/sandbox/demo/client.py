"""The Slack client's side of the workspace: what one person sees, and what their typing and tapping send."""

from bot.sandbox.demo import markup
from bot.sandbox.slack.people import Inputs, Person
from bot.sandbox.slack.server import SlackServer
from bot.sandbox.slack.workspace import BOT_USER, CHANNEL, Json, Message

_COMMAND = "/mobilerun"
_NO_ANSWER = "The bot didn't answer in time. Try again."


class Refused(Exception):
    """Its text is shown to the person."""


class Client:
    def __init__(self, slack: SlackServer, user: str) -> None:
        self.person = Person(slack, user)
        self._workspace = slack.workspace
        self._names = {ident: fields["real_name"] for ident, fields in slack.workspace.users.items()}
        self._read_up_to = 0.0
        self._window_in_use = ""
        """Slack opens a modal only in the window where the button was pressed."""

    def about(self) -> Json:
        user, channel = self.person.id, self.person.direct_channel
        unread = [each for each in self._messages(channel) if each.user != user and float(each.ts) > self._read_up_to]
        return {"id": user, "name": self._names[user], "dm": channel, "unread": len(unread)}

    def sees(self, window: str) -> Json:
        user, workspace = self.person.id, self._workspace
        return {
            "conversations": {
                channel: [self._shown(message) for message in self._messages(channel)]
                for channel in (CHANNEL, self.person.direct_channel)
            },
            "home": markup.with_html(workspace.homes.get(user), self._names),
            "modal": markup.with_html(workspace.modals.get(user), self._names)
            if window == self._window_in_use
            else None,
        }

    def mark_read(self) -> None:
        self._read_up_to = float(self._workspace.next_ts())

    async def send(self, text: str, channel: str, thread: str | None) -> Message | None:
        """None for a slash command, which leaves no message."""
        if channel not in (CHANNEL, self.person.direct_channel):
            raise Refused("You aren't in this conversation.")
        text = markup.from_typed(text.strip(), self._names)
        if not text.startswith("/"):
            message = self.person.write(text, channel, thread)
            await self.person.announce(message)
            return message
        command, *rest = text.split(maxsplit=1)
        if command != _COMMAND:
            raise Refused(f"The only command here is {_COMMAND}.")
        if thread:
            raise Refused(f"Slack doesn't run {_COMMAND} in threads. Mention @Mobilerun instead.")
        if not await self.person.command("".join(rest), channel):
            raise Refused(_NO_ANSWER)
        return None

    async def tap(self, window: str, ts: str | None, button: Json, inputs: Inputs) -> None:
        """Without `ts`, the button is on Home. Several may share a label, so its value goes along."""
        if not (on := self._find(ts) if ts else self._workspace.homes.get(self.person.id)):
            raise Refused("That message is gone.")
        self.close_modal()
        self._window_in_use = window
        try:
            answered = await self.person.tap(on, button["label"], inputs, value=button["value"])
        except KeyError:
            raise Refused("That button is gone.") from None
        if not answered:
            raise Refused(_NO_ANSWER)

    async def submit_modal(self, inputs: Inputs) -> Json:
        """The bot's objections, by block id."""
        if not (modal := self._workspace.modals.get(self.person.id)):
            raise Refused("That form is closed.")
        if (answer := await self.person.submit(modal, inputs)) is None:
            raise Refused(_NO_ANSWER)
        return dict(answer.get("errors", {}))

    def close_modal(self) -> None:
        self._workspace.modals.pop(self.person.id, None)

    def _messages(self, channel: str) -> list[Message]:
        every = [*self._workspace.messages.values(), *self._workspace.private_notes]
        visible = [each for each in every if each.channel == channel and each.only_for in (None, self.person.id)]
        return sorted(visible, key=lambda message: float(message.ts))

    def _find(self, ts: str) -> Message | None:
        visible = [*self._messages(CHANNEL), *self._messages(self.person.direct_channel)]
        return next((message for message in visible if message.ts == ts), None)

    def _shown(self, message: Message) -> Json:
        as_blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": message.text}}] if message.text else []
        return {
            "ts": message.ts,
            "thread": message.thread_ts,
            "author": self._names[message.user],
            "private": bool(message.only_for),
            "addressed": message.user == BOT_USER or f"<@{BOT_USER}>" in message.text,
            "blocks": markup.with_html(message.blocks or as_blocks, self._names),
            "files": [{"id": file["id"], "name": file["name"]} for file in message.extras.get("files", [])],
            "reactions": [markup.emoji_for(name) for name in self._workspace.reactions[message.channel, message.ts]],
        }
