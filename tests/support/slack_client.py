"""The sandbox's workspace as a test reads it."""

import asyncio
import re

from bot.sandbox.slack import people, validation
from bot.sandbox.slack.workspace import APPROVER, BOT_USER, CHANNEL, MEMBER

BOT = f"<@{BOT_USER}>"
_BARE = r"@(?:here|channel|everyone)(?![^\W_]|[/_][A-Za-z0-9])"
LASTING_BUTTONS = {"Continue", "Add a reason", "Send it to the assistant"}
LIVE_MENTION = re.compile(
    r"<!(?:here|channel|everyone|subteam)|<[@#][A-Z]|<https?:[^>\s]*\|"
    # After a slash, a bare one is live unless it is in a web address.
    rf"|(?<![^\W_])(?<!/){_BARE}|(?<!\S)(?:(?!https?://)\S)*/{_BARE}"
)


async def until(condition, within_s=60, explain=lambda: ""):
    loop = asyncio.get_running_loop()
    started_at = loop.time()
    while not (result := condition()):
        assert loop.time() - started_at < within_s, f"still not so after {within_s} s\n{explain()}"
        await asyncio.sleep(min(0.01 + (loop.time() - started_at) / 20, 1))
    return result


def words(shown):
    blocks = shown["blocks"] if isinstance(shown, dict) else shown.blocks
    return "\n".join(validation.texts(blocks)) if blocks else shown.text


def labels(message):
    return list(people.buttons(message.blocks))


class Conversation:
    """A thread, or with no root a channel's own messages."""

    def __init__(self, workspace, channel, root=None):
        self.channel, self.root, self._workspace = channel, root, workspace
        self.ts = root.ts if root else None

    def __str__(self):
        return "\n---\n".join(words(message)[:400] for message in self.messages)

    @property
    def messages(self):
        return [message for message in self._workspace.threads[self.channel, self.ts] if message.user == BOT_USER]

    @property
    def text(self):
        return "\n".join(map(words, self.messages))

    @property
    def reply(self):
        return [message.markdown for message in self.messages if message.markdown]

    @property
    def buttons(self):
        return [label for message in self.messages for label in labels(message)]

    @property
    def reactions(self):
        return self._workspace.reactions[self.channel, self.ts]

    async def shows(self, text, within_s=60):
        return await self._first(lambda message: text in words(message), within_s)

    async def offers(self, label, within_s=60):
        return await self._first(lambda message: label in labels(message), within_s)

    async def card(self):
        return await self._first(lambda message: {"Reject", "Dismiss"} & set(labels(message)), 60)

    async def ends(self, ending="Done in", within_s=60):
        def over():
            streaming = any(message.streaming_since for message in self.messages)
            return (
                ending in self.text
                and not streaming
                and set(self.buttons) <= LASTING_BUTTONS
                and "Stopping" not in self.text
            )

        await until(over, within_s, self.__str__)

    async def _first(self, test, within_s):
        return await until(lambda: next(filter(test, self.messages), None), within_s, self.__str__)


class Person(people.Person):
    def __init__(self, slack, user):
        super().__init__(slack, user)
        self.inbox = Conversation(slack.workspace, self.direct_channel)
        self._notes_read = 0

    @property
    def notes(self):
        return [words(note) for note in self._workspace.private_notes if note.only_for == self.id]

    async def mention(self, text, channel=CHANNEL, **extras):
        return Conversation(self._workspace, channel, await self.say(f"{BOT} {text}", channel, **extras))

    async def dm(self, text, **extras):
        return Conversation(self._workspace, self.direct_channel, await self.say(text, self.direct_channel, **extras))

    async def reply(self, thread, text, **extras):
        return await self.say(text, thread.channel, thread.ts, **extras)

    async def private_note(self):
        await until(lambda: len(self.notes) > self._notes_read)
        self._notes_read += 1
        return self.notes[self._notes_read - 1]

    async def modal(self):
        def filled():
            view = self._workspace.modals.get(self.id)
            return view and words(view) != "Opening…" and view

        return await until(filled)

    async def home(self, showing="", without=None):
        def current():
            view = self._workspace.homes.get(self.id)
            return view and showing in words(view) and not (without and without in words(view)) and view

        return await until(current, explain=lambda: self._workspace.homes.get(self.id))


class Team:
    def __init__(self, slack):
        self._slack = slack
        self.member, self.approver = Person(slack, MEMBER), Person(slack, APPROVER)

    def hire(self, name, **fields):
        user = f"U0{name.upper()}001"
        self._slack.workspace.add_user(user, name, **fields)
        return Person(self._slack, user)

    def channel(self, ident):
        self._slack.workspace.channels[ident] = None
        return ident

    def thread(self, root):
        return Conversation(self._slack.workspace, root.channel, root)
