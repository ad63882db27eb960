"""The live steps on Mobilerun: three short turns in one session. What the assistant declines to do is not checked."""

import secrets
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from io import BytesIO

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_fixed

from bot.assistant import errors
from bot.assistant.cards import updated
from bot.assistant.client import Assistant
from bot.assistant.history import History, Session
from bot.cli.live.probe import HISTORY_WITHIN_S, Probe
from bot.cli.live.steps import expect, explain, step
from bot.cli.report import NotChecked, Report
from bot.core.ask import Ask
from bot.problems import SetupError
from bot.views.format import visible

TITLE = "mobilerun-slack doctor"
OPTIONS = ("Teal", "Amber")
_RULES = "This is a connection test. Use no device, and change nothing."
ASK = (
    f"{_RULES} With your question tool, ask me one question, “Which colour?”, with the options "
    f"{' and '.join(OPTIONS)}. Then name my choice, and not the other, in one short sentence."
)
READ = f"{_RULES} Reply with the code word in the attached file."
COUNT = f"{_RULES} Use no tool. Count from one to five hundred in words, one number to a line."
_FILE_NAME = "doctor-test.txt"


async def run(report: Report, assistant: Assistant) -> None:
    steps = _Steps(assistant)
    try:
        await step(report, "Mobilerun devices", steps.devices())
        await step(report, "Mobilerun session", steps.session())
        await step(report, "Mobilerun question", steps.question())
        await step(report, "Mobilerun history", steps.history())
        await step(report, "Mobilerun file", steps.file())
        await step(report, "Mobilerun attachment", steps.attachment())
        await step(report, "Mobilerun re-attach", steps.reattach())
        await step(report, "Mobilerun abort", steps.abort())
        await step(report, "Mobilerun formats", steps.formats())
    finally:
        await step(report, "Mobilerun clean-up", steps.clean_up())


class _Steps:
    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._created: Probe | None = None
        self._code_word = secrets.token_hex(4)
        self._file, self._file_confirmed, self._first_stream_ended = "", False, False

    async def devices(self) -> str:
        """Counted by state, since a phone's name may be a person's. A picture could keep a paid phone awake."""
        try:
            states = Counter(device.state[:20] for device in await self._assistant.devices.list())
        except errors.Forbidden:
            raise NotChecked("the key may not list devices, so `devices` and Show screen won't work") from None
        by_state = ", ".join(f"{number} {visible(state)}" for state, number in states.most_common())
        return f"{states.total()} listed{f' ({by_state})' if states else ''}; no picture was taken"

    async def session(self) -> str:
        # The key makes a repeat return the same session, which could otherwise not be archived.
        retrying = _retrying(errors.Unavailable, 3)
        session: Session = await retrying(
            self._assistant.create_session, TITLE, "A connection test.", secrets.token_hex(16)
        )
        self._created = Probe(self._assistant, session.id)
        return "created"

    async def question(self) -> str:
        probe = self._probe
        await probe.start(ASK)
        await probe.follow()
        if not probe.reply.asks:
            self._first_stream_ended = True
            raise NotChecked("the assistant asked no question")
        ask = probe.reply.asks[0]

        def listed(history: History) -> Ask | None:
            return next((each for each in history.snapshot(probe.bookmark).reply.asks if each.is_same(ask)), None)

        def is_open(history: History) -> bool:
            return bool(history.has_an_open_turn and (card := listed(history)) and card.open)

        history = await probe.history(is_open)
        expect(is_open(history), "History does not list the open card, so no decision on a card could be checked.")
        ask = updated(ask, listed(history) or ask)  # History may have a fuller input, or the id to answer with.
        answers = [[{"label": _our_option(ask)}]]
        await self._assistant.answer_question(ask.reply_id, answers, secrets.token_hex(16), probe.session_id)
        history = await probe.history(lambda history: not is_open(history))
        expect(not is_open(history), f"The answer was accepted, but the card is open {HISTORY_WITHIN_S} s later.")
        before = len(probe.reply.text)
        await probe.follow()
        self._first_stream_ended = len(probe.reply.asks) == 1
        expect(not probe.reply.asks[0].open, "The stream did not show the card closing.")
        if OPTIONS[1].lower() not in probe.reply.text[before:].lower():
            raise NotChecked("the card closed, but the assistant did not repeat the answer")
        return "raised, listed in history, answered, and the answer reached the assistant"

    async def history(self) -> str:
        probe = self._probe
        if not self._first_stream_ended:
            raise NotChecked("the first turn was not followed to its end")
        reply, bookmark = probe.reply, probe.bookmark

        def caught_up(history: History) -> bool:
            return not history.has_an_open_turn and history.snapshot(bookmark).reply.text == reply.text

        history = await probe.history(caught_up)
        kept = history.snapshot(bookmark)
        expect(reply.from_the_start and reply.finished, "The stream lacked a start frame or a finish frame.")
        expect(history.received(bookmark), "History lacks the message as it was sent, so a lost send can't be checked.")
        expect(
            kept.reply.text == reply.text,
            f"History has {len(kept.reply.text)} characters of text where the stream had {len(reply.text)}.",
        )
        expect(kept.outcome == "completed", f"The outcome was {str(kept.outcome)[:40]}, not completed.")
        if not reply.text:
            raise NotChecked("the assistant wrote no text")
        return "it has the message as sent, the stream's text, and the outcome"

    async def file(self) -> str:
        session_id = self._probe.session_id
        files, content, downloaded = self._assistant.files, f"Code word: {self._code_word}\n".encode(), BytesIO()

        async def chunks() -> AsyncIterator[bytes]:
            yield content

        self._file, put_url = await files.reserve(_FILE_NAME, "text/plain", len(content), session_id)
        await files.fill(self._file, put_url, "text/plain", len(content), chunks())
        self._file_confirmed = True
        await files.fetch(f"agents/files/{self._file}/download", downloaded, 2**20)
        expect(downloaded.getvalue() == content, "The download differs from the upload.")
        return "uploaded, and downloaded unchanged"

    async def attachment(self) -> str:
        probe = self._probe
        if not self._file_confirmed:
            raise NotChecked("the upload failed")
        await probe.start(f"{READ}\n\nAttached files:\n- {_FILE_NAME!r} (file id {self._file})")
        await probe.follow()
        if self._code_word not in probe.reply.text:
            raise NotChecked("the assistant did not quote the file. It may be unable to find attachments")
        return "the assistant read a file that was named by its id"

    async def reattach(self) -> str:
        probe = self._probe
        await probe.start(COUNT)
        await probe.follow(lambda reply: reply.text)
        seen = probe.reply.text
        if not await probe.attach():
            kept = (await probe.history(lambda history: not history.has_an_open_turn)).snapshot(probe.bookmark)
            expect(not kept.running, "Mobilerun has no stream for a turn that history says is running.")
            expect(not str(kept.outcome).startswith("aborted"), "Dropping the connection aborted the turn.")
            raise NotChecked("the turn ended too soon")
        if not seen:
            raise NotChecked("the assistant wrote no text")
        with suppress(TimeoutError):
            await probe.read_until(lambda reply: len(reply.text) >= len(seen))
        replay = probe.reply
        expect(replay.from_the_start and replay.text.startswith(seen), "The replay did not begin at the turn's start.")
        return "the turn outlived its connection, and was replayed from its start"

    async def abort(self) -> str:
        probe = self._probe
        before = (await probe.history()).snapshot(probe.bookmark)
        if not before.running:
            raise NotChecked("no turn was still running")
        await self._assistant.abort(probe.session_id, before.turn_id)
        after = (await probe.history(lambda history: not history.has_an_open_turn)).snapshot(probe.bookmark)
        expect(not after.running, f"The abort was accepted, but the turn is running {HISTORY_WITHIN_S} s later.")
        if after.outcome == "completed":
            raise NotChecked("the turn ended by itself")
        expect(after.outcome == "aborted-fe", f"The outcome was {str(after.outcome)[:40]}, not aborted-fe.")
        return "the turn ended, with the outcome aborted-fe"

    async def formats(self) -> str:
        probe = self._probe
        await probe.hang_up()
        if probe.surprises:
            raise SetupError(*dict.fromkeys(probe.surprises))
        if not probe.frames_read:
            raise NotChecked("no frame came")
        return "every frame, part and field was a known one"

    async def clean_up(self) -> str:
        problems = []
        if self._created:
            try:
                await self._archive(self._created)
            except errors.AssistantError as error:
                problems.append(f"Stop and archive “{TITLE}” in the dashboard. {explain(error)}")
        if self._file:
            try:
                await self._assistant.files.delete(self._file, confirmed=self._file_confirmed)
            except errors.AssistantError as error:
                problems.append(f"Delete {_FILE_NAME} in the dashboard. {explain(error)}")
        if problems:
            raise SetupError(*problems)
        if not self._created:
            raise NotChecked("there is no session")
        return "the session is archived" + (", and the file deleted" if self._file else "")

    @property
    def _probe(self) -> Probe:
        if not self._created:
            raise NotChecked("there is no session")
        return self._created

    async def _archive(self, probe: Probe) -> None:
        """Needs no history, which may be what is broken."""
        await probe.hang_up()
        with suppress(errors.AssistantError):  # Archiving is refused while a turn runs, and says so.
            await self._assistant.abort(probe.session_id, None)
        retrying = _retrying((errors.TurnInFlight, errors.Unavailable), 10)
        await retrying(self._assistant.update_session, probe.session_id, archive=True)


def _our_option(ask: Ask) -> str:
    """Any other question is left unanswered: a yes to it could be consent to something."""
    labels = [[option.label for option in question.options] for question in ask.questions]
    if [sorted(map(str.lower, each)) for each in labels] == [sorted(map(str.lower, OPTIONS))]:
        return next(label for label in labels[0] if label.lower() == OPTIONS[1].lower())
    # A question of an unknown shape is read as its JSON, with no options.
    unread = any(question.text.startswith("{") or '{"' in str(labels) for question in ask.questions)
    expect(not unread, "The question's text or options are not in the fields that were expected.")
    raise NotChecked("the assistant asked another question than the one that it was given")


def _retrying(kinds: type[Exception] | tuple[type[Exception], ...], tries: int) -> AsyncRetrying:
    return AsyncRetrying(
        retry=retry_if_exception_type(kinds), stop=stop_after_attempt(tries), wait=wait_fixed(1), reraise=True
    )
