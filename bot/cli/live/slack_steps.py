"""The live steps on Slack, in one thread of one approver's DM. Each reads back what it wrote."""

import asyncio
import json
import re
import secrets
from collections.abc import Callable
from contextlib import suppress

from bot import clock
from bot.cli.live import sample_cards
from bot.cli.live.steps import expect, step
from bot.cli.report import NotChecked, Report
from bot.core.ids import is_group
from bot.problems import SetupError
from bot.settings import Settings
from bot.slack import blocks, files, metadata, payloads
from bot.slack.api import NO_UNFURLS, Identity, Json, Refused, Slack, SlackError
from bot.slack.budget import Priority
from bot.slack.directory import Directory
from bot.slack.reading import messages_after

APPEARS_WITHIN_S = 30
_NOTICE = "A test by `doctor --live`. It needs nothing from you, and removes itself in a moment."
_ALREADY_GONE = ("message_not_found", "thread_not_found", "file_not_found", "file_deleted")


async def run(report: Report, slack: Slack, identity: Identity | None, settings: Settings) -> None:
    if not identity:
        with report.line("Slack"):
            raise NotChecked("the bot token does not work")
        return
    steps = _Steps(slack, identity, settings)
    try:
        await step(report, "Slack post", steps.post())
        await step(report, "Slack edit", steps.edit())
        await step(report, "Slack stream", steps.stream())
        await step(report, "Slack approval card", steps.card("approval"))
        await step(report, "Slack question card", steps.card("question"))
        await step(report, "Slack file", steps.file())
    finally:
        await step(report, "Slack clean-up", steps.clean_up())


class _Steps:
    def __init__(self, slack: Slack, identity: Identity, settings: Settings) -> None:
        self._slack, self._client, self._identity, self._settings = slack, slack.client, identity, settings
        self._tag = secrets.token_hex(8)
        self._since = f"{clock.now() - 600:.6f}"  # This machine's clock may be ahead of Slack's.
        self._user = self._channel = self._root = self._open_stream = self._file = ""
        self._posted: list[str] = []

    async def post(self) -> str:
        directory, first = Directory(self._slack, self._identity), self._settings.approvers[0]
        self._user = min(await directory.group(first)) if is_group(first) else first
        self._channel = await directory.direct_channel(self._user)
        message = await self._read_back(await self._post([blocks.section(_NOTICE)], None), None)
        self._root = message["ts"]
        expect(
            message.get("metadata") == metadata.tagged(self._tag),
            "The message came back without its metadata, so a post whose answer is lost may be doubled.",
        )
        return "read back with its metadata"

    async def edit(self) -> str:
        ts = await self._post([{"type": "markdown", "text": "**Sample1**"}], self._thread)
        await self._slack.call(
            self._client.chat_update,
            Priority.PROMPT,
            channel=self._channel,
            ts=ts,
            text=_NOTICE,
            blocks=[{"type": "markdown", "text": "**Sample2**"}],
            metadata=metadata.tagged(self._tag, edit=1),
        )
        message = await self._read_back(ts, self._thread, lambda message: _samples(message) == ["2"])
        expect(_samples(message) == ["2"], "Slack accepted the edit, but does not show it.")
        expect(
            message.get("metadata") == metadata.tagged(self._tag, edit=1),
            "The reply came back without the edit's metadata.",
        )
        return "a Markdown reply shows its new text and metadata"

    async def stream(self) -> str:
        if self._settings.reply_mode == "edits":
            raise NotChecked("REPLY_MODE is edits")
        try:
            ts = await self._stream_three_samples()
        except Refused as refusal:
            raise SetupError(f"Slack refused the stream ({refusal.code}). Set REPLY_MODE=edits.") from None
        whole = ["1", "2", "3"]
        message = await self._read_back(ts, self._thread, lambda message: _samples(message) == whole)
        expect(_samples(message) == whole, "The stream's pieces are not there once each. Set REPLY_MODE=edits.")
        return "started, appended to, stopped, and read back whole"

    async def card(self, kind: str) -> str:
        card = list(sample_cards.harmless(sample_cards.drawn(self._user)[kind]))
        message = await self._read_back(await self._post(card, self._thread), self._thread)
        expect(
            _controls(message.get("blocks") or []) == _controls(card),
            "Its buttons or inputs came back changed, so taps on real cards would be refused.",
        )
        return "accepted, and read back with its controls unchanged"

    async def file(self) -> str:
        thread, content = self._thread, f"{_NOTICE}\n".encode()
        with files.scratch_file() as source:
            source.write(content)
            self._file = await files.upload(self._slack, "doctor-test.txt", source)
        await files.share(self._slack, self._file, self._channel, thread, check_first=False)
        message = await self._find(thread, lambda message: self._file in _file_ids(message))
        if not message:
            raise SetupError(f"The file did not appear in its thread within {APPEARS_WITHIN_S} s.")
        try:
            async with files.download(self._slack, payloads.post(message).files[0], 2**20) as download:
                downloaded = b"".join([chunk async for chunk in download.chunks])
        except (files.NotTheFile, files.NoContent, files.TooLarge):
            raise SetupError("The download gave something other than the file. Check the scope files:read.") from None
        expect(downloaded == content, "The download differs from the upload.")
        return "uploaded, shared, and downloaded unchanged"

    async def clean_up(self) -> str:
        if not self._channel:
            raise NotChecked("nothing was posted")
        slack, client, failures = self._slack, self._client, []
        if self._open_stream:
            with suppress(SlackError):
                await slack.call(client.chat_stopStream, Priority.PROMPT, channel=self._channel, ts=self._open_stream)
        try:
            await self._note_every_message()
        except SlackError as error:
            failures.append(error.code)
        deletions = [  # Newest first, so that the root goes last.
            slack.call(client.chat_delete, Priority.PROMPT, channel=self._channel, ts=ts)
            for ts in sorted(set(self._posted), reverse=True)
        ]
        if self._file:
            deletions.append(slack.call(client.files_delete, Priority.PROMPT, file=self._file))
        for deletion in deletions:
            try:
                await deletion
            except SlackError as error:
                failures.append(error.code)
        codes = ", ".join(sorted(set(failures).difference(_ALREADY_GONE)))
        expect(not codes, f"Test messages or a test file may be left in the first approver's DM ({codes}).")
        return "all that was posted is deleted"

    @property
    def _thread(self) -> str:
        if not self._root:
            raise NotChecked("the first post failed")
        return self._root

    async def _post(self, shown: list[Json], root: str | None) -> str:
        answer = await self._slack.call_once(
            self._client.chat_postMessage,
            Priority.PROMPT,
            channel=self._channel,
            thread_ts=root,
            text=_NOTICE,
            blocks=shown,
            metadata=metadata.tagged(self._tag),
            **NO_UNFURLS,
        )
        self._posted.append(ts := str(answer["ts"]))
        return ts

    async def _stream_three_samples(self) -> str:
        def piece(number: int) -> list[Json]:
            return [{"type": "markdown_text", "text": f"Sample{number} "}]

        call, client, channel = self._slack.call_once, self._client, self._channel
        reader: Json = {"recipient_user_id": self._user, "recipient_team_id": self._identity.team}
        started = await call(
            client.chat_startStream, Priority.PROMPT, channel=channel, thread_ts=self._thread, chunks=piece(1), **reader
        )
        self._open_stream = ts = str(started["ts"])
        self._posted.append(ts)
        await call(client.chat_appendStream, Priority.PROMPT, channel=channel, ts=ts, chunks=piece(2))
        footer = [blocks.context(_NOTICE)]
        await call(client.chat_stopStream, Priority.PROMPT, channel=channel, ts=ts, chunks=piece(3), blocks=footer)
        self._open_stream = ""
        return ts

    async def _read_back(self, ts: str, root: str | None, settled: Callable[[Json], bool] = bool) -> Json:
        """The message once it is settled, or else as it stands after the wait."""
        message = await self._find(root, lambda message: message["ts"] == ts and settled(message))
        message = message or next((each for each in await self._messages(root) if each["ts"] == ts), None)
        if not message:
            raise SetupError("Slack accepted the message, but does not list it where it was posted.")
        return message

    async def _find(self, root: str | None, wanted: Callable[[Json], bool]) -> Json | None:
        deadline, pauses = clock.monotonic() + APPEARS_WITHIN_S, clock.backoff(1)
        while not (found := next(filter(wanted, await self._messages(root)), None)) and clock.monotonic() < deadline:
            await asyncio.sleep(next(pauses))
        return found

    async def _messages(self, root: str | None) -> list[Json]:
        since = None if root else self._since
        return [message async for message in messages_after(self._slack, self._channel, root, since)]

    async def _note_every_message(self) -> None:
        """A file's message, and a post whose answer was lost, are known only from reading."""
        for message in await self._messages(None):  # The running bot's real messages are here too.
            if message.get("metadata") == metadata.tagged(self._tag) or self._file in _file_ids(message):
                self._posted.append(message["ts"])
        for message in await self._messages(self._root) if self._root else []:
            if message.get("user") == self._identity.bot_user:
                self._posted.append(message["ts"])


def _samples(message: Json) -> list[str]:
    """Slack turns Markdown into blocks of other kinds, so only the words are compared."""
    return re.findall(r"Sample(\d)", json.dumps(message.get("blocks") or message.get("text")))


def _controls(shown: list[Json]) -> list[tuple[object, ...]]:
    """What a tap is matched against."""
    elements = [element for block in shown for element in [*block.get("elements", []), block.get("element", {})]]
    return [
        (element["action_id"], element.get("value"), [option["value"] for option in element.get("options", [])])
        for element in elements
        if "action_id" in element
    ]


def _file_ids(message: Json) -> list[str]:
    return [file["id"] for file in message.get("files") or []]
