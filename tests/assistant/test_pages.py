import asyncio
import json

import pytest
import structlog
from aiohttp import web

from bot.assistant import client, errors, pages
from bot.assistant.client import Assistant
from bot.background import first_of
from bot.runtime import session_list
from bot.runtime.live import Live
from bot.runtime.session_list import SessionList
from bot.runtime.transcript import Transcript
from bot.sandbox.assistant.server import API_KEY
from bot.sandbox.faults import Fault
from bot.sandbox.serving import serve
from tests.support.bulk import add_sessions
from tests.support.slack_client import until


@pytest.fixture
async def mobilerun(assistant):
    mobilerun = Assistant(f"{assistant.url}/v1/", API_KEY)
    yield mobilerun
    await mobilerun.close()


@pytest.fixture
async def slow(monkeypatch):
    """A server that states no length, and finishes the page of a session named `stuck` only in the end."""
    monkeypatch.setattr(pages, "LARGE_BYTES", 100)
    release = asyncio.Event()

    async def history(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b" " * 200)
        if request.query["sessionId"] == "stuck":
            await release.wait()
        await response.write(json.dumps({"messages": [], "turnActive": False}).encode())
        return response

    async with serve([web.get("/assistant/chat/messages", history)]) as url:
        yield (mobilerun := Assistant(url, API_KEY)), release
        await mobilerun.close()


async def test_a_large_read_waits_for_others_unless_a_decision_is_behind_it(slow):
    mobilerun, release = slow
    stuck = [asyncio.create_task(mobilerun.history("stuck")) for _ in range(pages.MOST_LARGE_AT_ONCE)]
    await until(lambda: mobilerun._pages._large == len(stuck))
    live = Live(Transcript(), lambda: None)

    async def read(urgent):
        async with live.reading_history(urgent=urgent) as hurry:
            return await mobilerun.history("ours", urgent=hurry)

    check, other = asyncio.create_task(read(False)), asyncio.create_task(mobilerun.history("other"))
    assert not (await asyncio.wait([check, other], timeout=0.1))[0]
    await asyncio.wait_for(read(True), 10)
    assert (check.done(), other.done()) == (True, False)
    release.set()
    await asyncio.wait_for(asyncio.gather(other, *stuck), 10)


async def test_an_answer_of_no_stated_length_is_given_up_at_the_limit(slow, monkeypatch):
    monkeypatch.setattr(client, "MOST_HISTORY_BYTES", 150)
    with pytest.raises(errors.TooLarge):
        await slow[0].history("stuck")


async def test_tool_output_is_dropped_but_not_a_field_of_that_name_in_a_card(mobilerun, assistant):
    part = {"type": "tool-hitl-approval", "input": {"params": {"type": "tool-x", "output": "shown"}}}
    message = {"id": "1", "role": "assistant", "parts": [part | {"output": "screenshot"}]}
    assistant.faults.plan("history", Fault(200, {"messages": [message], "turnActive": False}))
    page = await mobilerun.history("any", limit=1)
    assert (page.messages[0].parts, page.truncated) == ([part], True)


async def test_a_list_past_the_limit_is_logged_and_the_last_one_is_kept(mobilerun, assistant, monkeypatch):
    monkeypatch.setattr(session_list, "EVERY_S", 0.01)
    monkeypatch.setattr(client, "MOST_SESSION_LIST_BYTES", 2000)
    add_sessions(assistant, 1)
    [first], sessions = assistant.sessions, SessionList(mobilerun)

    async def grow():
        await until(lambda: sessions.sessions)
        add_sessions(assistant, 20)
        await until(lambda: sessions.failure)

    with structlog.testing.capture_logs() as logs:
        await first_of(grow(), sessions.run())
    assert ((await sessions.current(first)).id, "too large" in logs[0]["event"]) == (first, True)


@pytest.mark.parametrize(("most", "calls"), [(5, 1), (4, 0)])
async def test_a_person_gets_a_fresh_session_only_while_the_list_is_short(
    mobilerun, assistant, monkeypatch, most, calls
):
    monkeypatch.setattr(session_list, "QUICK_LIST_SESSIONS", most)
    add_sessions(assistant, 5)
    sessions, ident = SessionList(mobilerun), next(iter(assistant.sessions))
    await first_of(until(lambda: sessions.sessions), sessions.run())
    assistant.calls.clear()
    assert ((await sessions.current(ident)).id, assistant.calls["list"]) == (ident, calls)
