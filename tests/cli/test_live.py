"""`doctor --live`, in this process and on virtual time."""

import asyncio
import json
import math
import os
import re
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
import structlog

from bot import app
from bot.cli import doctor
from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, emit, end, question, raise_card, say
from bot.sandbox.assistant.session import Turn
from bot.sandbox.faults import Fault
from bot.sandbox.slack.workspace import BOT_USER, Message
from bot.settings import Settings
from tests.support.databases import write_recorded_store
from tests.support.live import ask_the_colour, play_along
from tests.support.slack_client import labels, until, words
from tests.support.time_travel import VirtualTime

SLACK_STEPS = [f"Slack {step}" for step in ("post", "edit", "stream", "approval card", "question card", "file")]
MOBILERUN_STEPS = [
    f"Mobilerun {step}"
    for step in ("devices", "session", "question", "history", "file", "attachment", "re-attach", "abort", "formats")
]
STEPS = [*SLACK_STEPS, "Slack clean-up", *MOBILERUN_STEPS, "Mobilerun clean-up"]
ALWAYS = {"times": math.inf}


@pytest.fixture
async def now(monkeypatch):
    return VirtualTime(monkeypatch).now


@pytest.fixture(autouse=True)
def configured(sandbox, assistant, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.lower() in Settings.model_fields]:
        monkeypatch.delenv(name)
    for name, value in (sandbox.settings() | {"DATABASE_URL": f"sqlite:///{tmp_path}/bot.db"}).items():
        monkeypatch.setenv(name, value)
    play_along(assistant)
    with structlog.testing.capture_logs():
        yield


@pytest.fixture
def live(sandbox, assistant, capsys):
    async def live():
        """Each step's lines by verdict. No run may print content or a secret, or decide an approval."""
        healthy = await doctor.examine(live=True)
        report = capsys.readouterr().out.partition("Live checks")[2]
        private = ["hush", "Teal", "Amber", "Code word", "Approver", "sandbox", "127.0.0.1", *assistant.sessions]
        assert ([word for word in private if word in report], assistant.calls["decide"]) == ([], 0)
        lines = {"ok": {}, "FAIL": {}, "--": {}}
        for verdict, step, text in re.findall(r"(?m)^(ok|FAIL|--) +(.+?): (.*)", report):
            lines[verdict][step] = lines[verdict].get(step, "") + text
        assert all(text.startswith("not checked") for text in lines["--"].values())
        assert not (healthy and lines["FAIL"])
        return SimpleNamespace(healthy=healthy, ok=lines["ok"], failed=lines["FAIL"], unchecked=lines["--"])

    return live


def left_behind(sandbox):
    slack, assistant = sandbox.slack.workspace, sandbox.assistant
    active = [session for session in assistant.sessions.values() if session.status != "archived"]
    return [*slack.messages.values(), *slack.files, *active, *assistant.running, *assistant.files.stored]


async def test_every_step_passes_on_sound_services_in_one_dm_with_no_socket(live, sandbox, slack, assistant, team):
    seen = set()
    slack.workspace.on_write = lambda message: seen.add((message.channel, len(slack.delivery.sockets)))
    assistant.devices.add("hush")
    assistant.devices.add("hush too", "stopped")
    result = await live()
    assert result.ok["Mobilerun devices"].startswith("2 listed (1 ready, 1 stopped)")
    assert assistant.calls["capture"] == 0
    assert (result.healthy, list(result.ok), left_behind(sandbox)) == (True, STEPS, [])
    assert (seen, slack.rate_limited) == ({(team.approver.direct_channel, 0)}, {})
    assert assistant.decisions == [[[{"label": "Amber"}]]]


async def test_what_is_unknown_may_go_either_way(live, slack, assistant, team, monkeypatch):
    slack.workspace.groups["S0FINANCE1"] = [team.approver.id]
    monkeypatch.setenv("APPROVERS", "S0FINANCE1")
    vars(assistant.quirks).update(
        cards_as_parts=True,
        history_shows_running_text=False,
        history_keeps_closed_cards=False,
        history_at_newer_address=True,
    )
    assert list((await live()).ok) == STEPS


@pytest.mark.parametrize(
    ("script", "also_unchecked"),
    [
        ([say("I would rather not, hush.")], []),
        ([], ["history"]),
        ([ask_approval("payments.send", "hush")], ["history"]),
        ([ask_question(question("May I pay, hush?", "Yes", "No"))], ["history"]),
        ([Gate()], ["history"]),
    ],
    ids=["declines", "says nothing", "wants an approval", "asks something else", "never answers"],
)
async def test_what_the_assistant_does_not_do_is_not_checked(live, sandbox, assistant, script, also_unchecked):
    assistant.improvise = lambda _prompt: script
    result = await live()
    expected = {f"Mobilerun {step}" for step in ("question", "attachment", "re-attach", *also_unchecked)}
    assert set(result.unchecked) - {"Mobilerun abort"} == expected
    [session] = assistant.sessions.values()
    assert ("Mobilerun abort" in result.ok) == (session.turns[-1].outcome == "aborted-fe")
    assert (result.healthy, assistant.decisions, left_behind(sandbox)) == (True, [], [])


async def test_an_answer_that_the_assistant_does_not_repeat_is_not_checked(live, assistant):
    assistant.will(*ask_the_colour(say("Fine.")))
    assert list((await live()).unchecked) == ["Mobilerun question"]


async def test_streaming_is_not_checked_where_it_is_turned_off(live, slack, monkeypatch):
    monkeypatch.setenv("REPLY_MODE", "edits")
    assert (list((await live()).unchecked), slack.calls["chat.startStream"]) == (["Slack stream"], 0)


def answers(call, body, status=200, **more):
    """The call has no effect, and is answered so."""

    def apply(sandbox, _patch):
        service = sandbox.slack if "." in call else sandbox.assistant
        service.faults.plan(call, Fault(status, body, **ALWAYS | more))

    return apply


def refuses(method, code, **more):
    return answers(method, {"ok": False, "error": code}, **more)


def rewrites(owner, method, pattern, replacement):
    """What the stand-in's method returns is altered, as JSON text."""

    def apply(_sandbox, patch):
        original = getattr(owner, method)

        def altered(*arguments, **named):
            return json.loads(re.sub(pattern, replacement, json.dumps(original(*arguments, **named))))

        patch.setattr(owner, method, altered)

    return apply


def streams(pattern, replacement):
    """Frames are altered, and history is not."""

    def apply(_sandbox, patch):
        original = Turn.emit
        patch.setattr(
            Turn,
            "emit",
            lambda turn, frame: original(turn, json.loads(re.sub(pattern, replacement, json.dumps(frame)))),
        )

    return apply


def plays(*steps):
    return lambda sandbox, _patch: sandbox.assistant.will(*steps)


def replay_skips(sandbox, _patch):
    sandbox.assistant.quirks.replay_skips = 3


def never_ends_its_stream(sandbox, patch):
    async def go_silent(turn):
        await until(lambda: sandbox.assistant.streams)
        sandbox.assistant.silence_streams()
        patch.setattr(turn, "tell_listeners", lambda: None)

    sandbox.assistant.will(go_silent)


def hanging_up_aborts(sandbox, _patch):
    def abort(_call):
        for turn in list(sandbox.assistant.running):
            turn.end("aborted-fe")

    sandbox.assistant.faults.plan("attach", Fault(when=abort))


def ends_without_a_frame(_sandbox, patch):
    original = Turn.end
    patch.setattr(Turn, "end", lambda turn, outcome: original(turn, outcome, last_frame=False))


def abort_gives_an_error(_sandbox, patch):
    original = Turn.end
    patch.setattr(Turn, "end", lambda turn, outcome: original(turn, outcome.replace("aborted-fe", "error")))


def slack_alters_files(sandbox, _patch):
    files = sandbox.slack.workspace.files
    sandbox.slack.workspace.on_write = lambda _message: files.update({key: files[key].upper() for key in files})


def mobilerun_alters_files(sandbox, _patch):
    def alter(_call):
        for file in sandbox.assistant.files.stored.values():
            file.content = file.content.upper()

    sandbox.assistant.faults.plan("download", Fault(when=alter))


def having(word):
    return {"when": lambda call: word in json.dumps(call)}


BROKEN_BELIEFS = [
    ("Slack post", "without its metadata", rewrites(Message, "wire", '"metadata"', '"other"')),
    ("Slack post", "does not list it", answers("chat.postMessage", {"ok": True, "ts": "1.000001"})),
    ("Slack post", "(messages_tab_disabled). Turn on", refuses("chat.postMessage", "messages_tab_disabled")),
    ("Slack post", "KeyError at", answers("chat.postMessage", {"ok": True, "hush": "hush"})),
    ("Slack edit", "does not show it", answers("chat.update", {"ok": True})),
    ("Slack edit", "the edit's metadata", rewrites(Message, "wire", ', "edit": 1', "")),
    ("Slack stream", "REPLY_MODE=edits", refuses("chat.startStream", "channel_type_not_supported")),
    ("Slack stream", "once each", answers("chat.appendStream", {"ok": True})),
    ("Slack stream", "invalid_chunks", refuses("chat.appendStream", "invalid_chunks")),
    ("Slack stream", "user_not_found", refuses("chat.stopStream", "user_not_found")),
    ("Slack approval card", "invalid_blocks", refuses("chat.postMessage", "invalid_blocks", **having("Allow once"))),
    ("Slack approval card", "changed", rewrites(Message, "wire", '"value": "sample:', '"value": "')),
    ("Slack question card", "invalid_blocks", refuses("chat.postMessage", "invalid_blocks", **having("static_select"))),
    ("Slack question card", "changed", rewrites(Message, "wire", '"pick:0"', '"other"')),
    ("Slack file", "did not appear", answers("files.completeUploadExternal", {"ok": True})),
    ("Slack file", "other than the file", lambda sandbox, _: sandbox.slack.scopes.remove("files:read")),
    ("Slack file", "differs", slack_alters_files),
    ("Mobilerun session", "HTTP 400, bad_agent", answers("create", {"detail": "hush", "code": "bad_agent"}, 400)),
    ("Mobilerun question", "out of credits", answers("send", {"detail": "hush"}, 402)),
    ("Mobilerun question", "stream did not show", streams('"toolName": "question"', '"toolName": "ask"')),
    ("Mobilerun question", "does not list the open card", rewrites(Turn, "messages", "tool-question", "tool-ask")),
    ("Mobilerun question", "not in the fields", plays(raise_card("question", {"questions": [{"prompt": "hush"}]}))),
    ("Mobilerun question", "stayed open", never_ends_its_stream),
    ("Mobilerun question", "HTTP 400", answers("answer", {"detail": "hush"}, 400)),
    ("Mobilerun question", "the card is open", answers("answer", {"ok": True})),
    ("Mobilerun question", "card closing", streams("tool-output-available", "data-result")),
    ("Mobilerun history", "finish frame", ends_without_a_frame),
    ("Mobilerun history", "start frame", streams('"start"', '"start-step"')),
    ("Mobilerun history", "as it was sent", rewrites(Turn, "messages", "This is a", "[API] This is a")),
    ("Mobilerun history", "characters of text", rewrites(Turn, "messages", "You chose", "Chose")),
    ("Mobilerun history", "outcome was error", plays(say("Oh, hush."), end("error"))),
    ("Mobilerun file", "HTTP 400", answers("download", {"detail": "hush"}, 400)),
    ("Mobilerun file", "HTTP 409", answers("confirm", {"detail": "hush"}, 409)),
    ("Mobilerun file", "differs", mobilerun_alters_files),
    ("Mobilerun re-attach", "did not begin", replay_skips),
    ("Mobilerun re-attach", "no stream for a turn", answers("attach", None, 204)),
    ("Mobilerun re-attach", "aborted the turn", hanging_up_aborts),
    ("Mobilerun abort", "the turn is running", answers("abort", {"ok": True}, times=1)),
    ("Mobilerun abort", "not aborted-fe", abort_gives_an_error),
    ("Mobilerun formats", "{type=words, id: str, delta: str}", streams("text-delta", "words")),
    ("Mobilerun formats", "not a JSON object", plays(emit("hush"), *ask_the_colour())),
    ("Mobilerun formats", "Message: {mood: str}", rewrites(Turn, "messages", '"role"', '"mood": "hush", "role"')),
]


@pytest.mark.parametrize(("step", "cause", "breaks"), BROKEN_BELIEFS, ids=[f"{a}: {b}" for a, b, _ in BROKEN_BELIEFS])
async def test_a_broken_belief_fails_its_step_and_nothing_is_left(live, sandbox, monkeypatch, step, cause, breaks):
    breaks(sandbox, monkeypatch)
    result = await live()
    assert cause in result.failed.get(step, ""), result
    assert sorted([*result.ok, *result.failed, *result.unchecked]) == sorted(STEPS)
    assert set(MOBILERUN_STEPS if step in SLACK_STEPS else SLACK_STEPS) <= set(result.ok)
    assert left_behind(sandbox) == []


@pytest.mark.parametrize(
    ("step", "cause", "breaks"),
    [
        ("Slack clean-up", "cant_delete_message", refuses("chat.delete", "cant_delete_message", times=1)),
        ("Slack clean-up", "cant_delete_file", refuses("files.delete", "cant_delete_file")),
        ("Mobilerun clean-up", "Stop and archive", answers("update", {}, 409)),
        ("Mobilerun clean-up", "Delete doctor-test.txt", answers("delete", {}, 500)),
    ],
)
async def test_what_cannot_be_removed_is_named_and_the_rest_is_removed(live, sandbox, monkeypatch, step, cause, breaks):
    breaks(sandbox, monkeypatch)
    result = await live()
    assert (list(result.failed), cause in result.failed[step], len(left_behind(sandbox))) == ([step], True, 1)


@pytest.mark.parametrize("lost", ["A test by", "Sample1"])
async def test_a_post_whose_answer_is_lost_is_removed_and_real_messages_are_not(live, sandbox, slack, team, lost):
    real = slack.workspace.add(team.approver.direct_channel, BOT_USER, None, text="Approval needed")
    slack.faults.plan("chat.postMessage", Fault(drop=True, takes_effect=True, **having(lost)))
    assistant_fault = Fault(drop=True, takes_effect=True)
    sandbox.assistant.faults.plan("create", assistant_fault)
    assert (len((await live()).failed), assistant_fault.times, left_behind(sandbox)) == (1, 0, [real])


@pytest.mark.parametrize("call", ["chat.appendStream", "attach"])
async def test_an_interrupted_check_cleans_up(sandbox, call):
    fault = Fault(503, delay_s=10)
    (sandbox.slack if "." in call else sandbox.assistant).faults.plan(call, fault)
    check = asyncio.create_task(doctor.examine(live=True))
    await until(lambda: not fault.times)
    assert left_behind(sandbox) and check.cancel()
    await asyncio.wait([check])
    assert left_behind(sandbox) == []


async def test_its_cards_say_that_they_are_tests_and_a_running_bot_ignores_them(slack, team, tmp_path):
    slack.faults.plan("files.getUploadURLExternal", pause := Fault(delay_s=10))
    async with app.running(Settings.load()):
        await until(lambda: slack.delivery.sockets)
        check = asyncio.create_task(doctor.examine(live=True))
        await until(lambda: not pause.times)
        cards = [message for message in slack.workspace.messages.values() if labels(message)]
        for card in cards:
            assert words(card).startswith("🧪 *A test card") and "Approval needed" not in words(card) + card.text
            for label in labels(card):
                assert label.startswith("Test: ") and await team.approver.tap(card, label)
        with closing(sqlite3.connect(tmp_path / "bot.db")) as store:
            assert store.execute("SELECT 1 FROM events UNION SELECT 1 FROM audit").fetchall() == []
        assert (len(cards), await check, team.approver.notes, len(slack.delivery.sockets)) == (2, True, [], 1)


async def test_surprises_are_reported_by_shape_and_nothing_is_approved(assistant, live):
    surprises = [{"type": "settle", "outcome": "hush"}, {"type": "start-step", "cost": 1.5}]
    assistant.will(say("hush"), *map(emit, surprises), ask_approval("a.b"))
    report = await live()
    assert report.failed == {
        "Mobilerun formats": "Unknown frame: {type=settle, outcome: str}"
        "Unknown field in a frame: {type=start-step, cost: float}"
    }
    assert (report.healthy, assistant.running) == (False, set())


async def test_a_store_that_has_not_been_migrated_yet_is_read(tmp_path):
    write_recorded_store(tmp_path / "bot.db", "0001")
    assert await doctor.examine(live=False)
