"""The CPU time of each feature at its usual size and at ten times that. Inputs are random, from a fixed seed."""

import asyncio
import contextlib
import inspect
import io
import random
import sqlite3
import string
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import structlog

from bot.assistant.cards import read_ask
from bot.assistant.reply import Reply
from bot.cli import audit
from bot.core.card import Card
from bot.core.post import Post
from bot.core.requests import Request, Requests
from bot.core.task import Task
from bot.policy import Policy
from bot.runtime.transcript import Transcript
from bot.runtime.workspace import RESUME_EVERY_S
from bot.sandbox.assistant.script import raise_card
from bot.sandbox.slack.workspace import BOT_USER, TEAM
from bot.slack import intent, markdown, markup
from bot.slack.api import Identity
from bot.store.database import Database
from bot.views import approval, overview, prompt, question, reply
from bot.views.layout import Layout
from tests.bench.cost import timed
from tests.bench.growth import at_two_sizes, row
from tests.bench.rig import rig, rig_of
from tests.bench.scale import raise_cards
from tests.support import rich_text
from tests.support.company import GROUP, hire_approvers
from tests.support.process import ROOT
from tests.support.slack_client import until, words

IDENTITY = Identity("T1", "U0BOT0001", "https://acme.slack.com/", frozenset())
POLICY = Policy(("U0BOSS001",))
TASK = Task("C0GENERAL", "1798900000.000001", "Pay the venue")
RUNS = 3
FEATURES = {}
dice = random.Random(7)


def feature(usual, unit):
    """The function takes a size, prepares an input, and returns the work to time."""

    def register(prepare):
        FEATURES[prepare.__name__] = (prepare, usual, unit)
        return prepare

    return register


def _word():
    return "".join(dice.choices(string.ascii_lowercase + "éß語", k=dice.randint(2, 9)))


def _words(count):
    return " ".join(_word() + dice.choice(["", "", "", "", ",", ".", ":"]) for _ in range(count))


def _card(tool, payload):
    return Card("card", "turn", read_ask(tool, "1", payload, is_open=True), "slack", ("U0ASKER01",), opened_at=0)


def _payment(rows):
    accounts = [{"name": _words(2), "iban": _word(), "note": _words(12), "pin": _word()} for _ in range(rows)]
    return {"action": "payments.send", "title": _words(8), "params": {"accounts": accounts}}


def _read(message):
    text = markup.without_address(markup.own_content(message), IDENTITY.bot_user)
    intent.read_stop(text, IDENTITY.bot_user)
    intent.is_for_nobody(text, IDENTITY.bot_user)
    return markup.to_plain(text, {})


@feature(200, "elements")
def rich_message(size):
    kinds = [
        lambda: rich_text.text(_words(3), bold=dice.random() < 0.3),
        lambda: {"type": "link", "url": f"https://example.com/{_word()}", "text": _word()},
        lambda: {"type": "emoji", "name": dice.choice(["tada", "eyes", _word()])},
        lambda: {"type": "user", "user_id": f"U0{dice.randrange(10**6)}"},
    ]
    message = {"blocks": [rich_text.rich(rich_text.section(*(dice.choice(kinds)() for _ in range(size))))]}
    return lambda: _read(message)


@feature(4000, "characters")
def pasted_log(size):
    pieces = [lambda: "12:04:59 ", lambda: " " * 40, lambda: "`", lambda: "a:b:c", lambda: "&lt;", lambda: "\n", _word]
    text = "".join(dice.choice(pieces)() for _ in range(size))[:size]
    return lambda: _read({"text": text})


@feature(20, "rows")
def pasted_table(size):
    message = {"attachments": [rich_text.pasted(*([_words(3) for _ in range(10)] for _ in range(size)))]}
    return lambda: _read(message)


@feature(50, "messages")
def quoted_thread(size):
    context = prompt.Context(posts=[Post(f"{number}.0", "U0ASKER01", _words(40)) for number in range(size)])
    task = Task(TASK.channel, TASK.root, requests=Requests((Request(Post("1.0", "U0ASKER01", "go"), 0),)))
    return lambda: prompt.compose(task, {}, prompt.quotes(task, context), [])


@feature(50, "secrets")
def masked_card(size):
    """A card is drawn about 20 times between being raised and closed."""
    payloads = [_payment(size) for _ in range(RUNS)]  # A new one for each run, which no cache knows.

    def work():
        card = _card("hitl-approval", payloads.pop())
        for _ in range(20):
            approval.message(TASK, card, POLICY.terms_of(TASK, card))

    return work


@feature(50, "secrets")
def full_request(size):
    card = _card("hitl-approval", _payment(size))
    return lambda: approval.full_request(card)


@feature(90, "options")
def long_question(size):
    options = [{"label": _words(4), "description": _words(10)} for _ in range(size)]
    card = _card("question", {"questions": [{"question": _words(12), "options": options}]})
    return lambda: question.messages(TASK, card)


@feature(10, "questions")
def many_questions(size):
    asked = [{"question": _words(12), "options": [_word() for _ in range(8)]} for _ in range(size)]
    card = _card("question", {"questions": asked})
    return lambda: question.messages(TASK, card)


@feature(40, "parts")
def split_markdown(size):
    kinds = [
        lambda: f"## {_words(4)}",
        lambda: _words(90),
        lambda: "```py\n" + "\n".join(_words(6) for _ in range(15)) + "\n```",
        lambda: "| a | b |\n|---|---|\n" + "\n".join(f"| {_word()} | {_words(3)} |" for _ in range(15)),
        lambda: "\n".join(f"- [{_word()}](https://example.com/@{_word()})" for _ in range(8)),
    ]
    text = "\n\n".join(dice.choice(kinds)() for _ in range(size))

    def work():
        (layout := Layout()).make_room(text)
        for _, wanted in reply.messages("turn", layout, text):
            markdown.defuse(wanted.content.source + markdown.closing(wanted.content.source))

    return work


def _frames(steps):
    frames = [{"type": "start"}]
    for step in map(str, range(steps)):
        frames += [{"type": "start-step"}, {"type": "text-start", "id": step}]
        frames += [{"type": "text-delta", "id": step, "delta": f"{_word()} "} for _ in range(20)]
        frames += [{"type": "text-end", "id": step}, {"type": "file", "url": f"https://example.com/{step}"}]
        frames += [{"type": "tool-output-available", "toolCallId": step}, {"type": "finish-step"}]
    return frames


@feature(100, "steps")
def streamed_turn(size):
    frames = _frames(size)

    def work():
        folded = Reply()
        for frame in frames:
            folded.feed(frame)
            len(folded.text)
        assert (len(folded.text.split()), len(folded.files)) == (20 * size, size)

    return work


@feature(100, "steps")
def followed_turn(size):
    """As a running turn reads its stream, if it is redrawn after every frame."""
    frames = _frames(size)

    def work():
        (transcript := Transcript()).follow(folded := Reply())
        for frame in frames:
            folded.feed(frame)
            len(transcript.text)
        assert (len(transcript.text.split()), len(transcript.files)) == (20 * size, size)

    return work


@feature(20, "open cards")
def home_tab(size):
    cards = [_card("hitl-approval", _payment(5)) for _ in range(size)]
    awaited = [overview.Awaited(TASK, card, POLICY.terms_of(TASK, card)) for card in cards]
    task = Task(TASK.channel, TASK.root, TASK.title, requests=Requests((Request(Post("1.0", "U0ASKER01", "go"), 0),)))
    return lambda: overview.home(IDENTITY, awaited, [overview.Listed(task, readable=True)] * size, [])


def _in_a_store(work, fill):
    """Gives each run a fresh copy of a store of the first format."""
    template = sqlite3.connect(":memory:")
    template.executescript((ROOT / "tests/store/formats/0001-busy.sql").read_text(encoding="utf-8"))
    fill(template)
    template.commit()

    async def run():
        with TemporaryDirectory() as folder:
            with contextlib.closing(sqlite3.connect(path := Path(folder) / "bot.db")) as store:
                template.backup(store)
            database = Database(path)
            await database.prepare(TEAM, BOT_USER)
            await work(database)

    return run


@feature(5000, "entries")
def audit_csv(size):
    def fill(store):
        same = "team, task, event, person, choice, place, action, askers, detail"
        insert = f"INSERT INTO audit (at, card, shown, {same}) SELECT ?, ?, ?, {same} FROM audit LIMIT 1"
        store.executemany(insert, [(number, _word(), f"{_words(6)}\n{_words(20)}") for number in range(size)])

    async def export(database):
        with contextlib.redirect_stdout(io.StringIO()):
            await audit._print(database, None, None, None, None, "csv")

    return _in_a_store(export, fill)


@feature(2000, "tasks")
def migration(size):
    def fill(store):
        records = [record for (record,) in store.execute("SELECT record FROM tasks WHERE record ->> 'root' != ''")]
        rows = [(f"C1:{number}", dice.choice(records)) for number in range(size)]
        store.executemany("INSERT INTO tasks (key, record, open) VALUES (?, ?, 0)", rows)

    return _in_a_store(Database.close, fill)


async def _cpu_ms(work):
    """The least of several runs."""
    times = []
    for _ in range(RUNS):
        started_at = time.process_time()
        if inspect.isawaitable(result := work()):
            await result
        times.append((time.process_time() - started_at) * 1000)
    return min(times)


async def features():
    rows = ["\n| Feature | Usual size | ms | ms at ten times that | Growth |", "|---|---|---|---|---|"]
    with structlog.testing.capture_logs():
        for name, (prepare, usual, unit) in FEATURES.items():
            rows.append(row(name, usual, unit, await _cpu_ms(prepare(usual)), await _cpu_ms(prepare(10 * usual))))
    return "\n".join(rows)


@at_two_sizes(30, "open cards")
async def many_open_cards(count):
    """The process's CPU for opening Home, for a round of reminders, and for a restart."""

    async def cpu_ms(work):
        await bench.goes_quiet()
        before = bench.cpu_s
        await work()
        await bench.goes_quiet()
        return (bench.cpu_s - before) * 1000

    async def open_home():
        for person in approvers[:20]:
            await person.open_home()
            await person.home("Waiting for you")

    async def restart(**changes):
        await bench.bot.kill()
        bench.bot.settings |= changes
        await bench.bot.start()
        await asyncio.sleep(count * RESUME_EVERY_S)
        await bench.goes_quiet()
        return bench.cpu_s * 1000

    async with rig_of(ROOT, APPROVERS=GROUP) as bench:
        approvers = hire_approvers(bench.team, bench.slack, 300)
        empty_ms = await restart()
        await raise_cards(bench, count)
        home_ms, restart_ms = await cpu_ms(open_home) / 20, await restart()
        await restart(REMIND_AFTER="1s,24h")
        await until(lambda: all("🔔" in person.inbox.text for person in approvers), 120)
        await bench.goes_quiet()
        return {
            "opening Home": home_ms,
            "a restart, beyond an empty one": restart_ms - empty_ms,
            "reminding 300 approvers": bench.cpu_s * 1000 - restart_ms,
        }


@at_two_sizes(50, "secrets")
async def modal(secrets):
    """Slack allows 3 s from the tap on Full request until the modal opens. It may be filled later."""
    async with rig() as bench:
        approver, modals = bench.team.approver, bench.slack.workspace.modals
        bench.assistant.will(raise_card("hitl-approval", payment := _payment(secrets)))
        card, times_ms = await (await bench.team.member.mention("pay")).card(), []
        for _ in range(7):
            modals.clear()
            await asyncio.sleep(0.5)
            _, *opened_and_filled = await asyncio.gather(
                approver.tap(card, "Full request"), timed(until(lambda: modals)), timed(approver.modal())
            )
            assert f"pin: {payment['params']['accounts'][-1]['pin']}" in words(modals[approver.id])
            times_ms.append(opened_and_filled)
    opened_ms, filled_ms = map(median, zip(*times_ms, strict=True))
    return {"tap to an open modal": opened_ms, "tap to the full request in it": filled_ms}


ALL = [features, many_open_cards, modal]
