"""The real outbox and client over loopback, on virtual time, with a test in the place of a task."""

import pytest
import structlog

from bot.background import Background
from bot.sandbox.slack.workspace import BOT_TOKEN, MEMBER
from bot.slack.api import Slack
from bot.slack.directory import Directory
from bot.slack.outbox.lanes import Lanes
from bot.slack.outbox.outbox import Outbox
from bot.slack.outbox.wanted import PostedMessages, Prose, Wanted
from bot.slack.outbox.writer import Destination
from tests.support.slack_client import until
from tests.support.time_travel import VirtualTime


class Owner:
    """Wants one reply, cut wherever the outbox asks, and then any other messages."""

    def __init__(self, thread, slack, identity, background, *, streaming):
        self.thread, self.unreachable_because = thread, None
        self._text, self._sealed, self._others, self._footer, self._starts = "", False, [], [], [0]
        directory, lanes = Directory(slack, identity), Lanes(streaming=streaming)
        self.outbox = Outbox(
            Destination(
                slack, identity, directory, lanes, background, self, PostedMessages(), thread.channel, thread.ts
            )
        )

    def want(self, text="", *others, sealed=False, footer=()):
        self._text, self._others, self._sealed, self._footer = text, list(others), sealed, list(footer)
        self.about_to_write()

    async def show(self, *wanted, **how):
        self.want(*wanted, **how)
        # An open stream is never idle: it waits to be rotated.
        await until(lambda: self.outbox.idle or self._streams_it_all(), 3600, self.thread.__str__)

    def _streams_it_all(self):
        return not self._sealed and self._text and "".join(self.thread.reply) == self._text

    def about_to_write(self):
        wanted = []
        for start, end in zip(self._starts, [*self._starts[1:], None], strict=True):
            source, last = self._text[start:end], end is None and not self._others
            prose = Prose(source, start + len(source), self._sealed or not last, last, MEMBER, self._footer * last)
            wanted.append(Wanted(f"text:{start}", prose))
        self.outbox.show(wanted + self._others, None)

    def split_reply(self, _key, offset):
        self._starts.append(offset)
        self.about_to_write()

    def unreachable(self, reason):
        self.unreachable_because = reason

    async def save(self):
        pass

    def changed(self):
        pass

    def written(self):
        pass


@pytest.fixture
async def now(monkeypatch):
    return VirtualTime(monkeypatch).now


@pytest.fixture
async def api(slack):
    api = Slack(f"{slack.workspace.url}/api/", BOT_TOKEN)
    yield api
    await api.close()


@pytest.fixture
async def new_owner(api, team):
    identity, background = await api.identify(), Background()

    def new_owner(*, streaming=False):
        """Each has a direct message of its own, so that a fault can be aimed at it."""
        person = team.hire(f"person{len(owners)}")
        thread = team.thread(person.write("go", person.direct_channel))
        owners.append(Owner(thread, api, identity, background, streaming=streaming))
        return owners[-1]

    owners = []
    with structlog.testing.capture_logs() as logs:
        yield new_owner
        await background.aclose()
    assert [entry for entry in logs if entry.get("exc_info") and not entry.get("code")] == []
