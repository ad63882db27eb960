import base64
import errno
import io
import math

import pytest

from bot.sandbox.assistant.script import Gate, emit, say
from bot.sandbox.faults import Fault
from bot.workers import files_in
from tests.support.slack_client import BOT, until


def file_part(url, name="shot.png"):
    return emit({"type": "file", "url": url, "mediaType": "image/png", "filename": name}, in_history=True)


def shared(slack, thread):
    return [
        (file["name"], slack.workspace.files[file["id"]])
        for message in thread.messages
        for file in message.extras.get("files", [])
    ]


async def test_files_on_the_request_and_the_root_are_passed_on_and_failures_are_named(team, assistant):
    attach = team.member.attach
    thread = team.thread(team.member.write("bug", files=[attach("root.png", b"root")]))
    files = [
        attach("page.html", b"<html>mine</html>", "text/html"),
        attach("huge.mov", b"x") | {"size": files_in.FILE_BYTES + 1},
        attach("login.pdf", b"x") | {"url_private_download": attach("", b"")["url_private_download"] + "gone"},
        attach("elsewhere.txt", b"x") | {"url_private_download": f"{assistant.files.storage_url}/x"},
    ]
    await team.member.reply(thread, f"{BOT} reproduce", files=files)
    await thread.ends()
    stored = assistant.files.stored
    assert {file.name: file.content for file in stored.values()} == {
        "page.html": b"<html>mine</html>",
        "root.png": b"root",
    }
    assert all(f"'{file.name}' (file id {ident})" in assistant.prompts[0] for ident, file in stored.items())
    expected = [
        "Passed to the assistant: page.html, root.png",
        "huge.mov, because it is larger than 100 MB",
        "login.pdf, because Slack sent its login page",
        "elsewhere.txt, because",
    ]
    assert [part for part in expected if part not in thread.text] == []


async def test_files_past_the_count_are_named(team, assistant):
    thread = await team.member.dm("", files=[team.member.attach(f"{number}.txt", b"x") for number in range(11)])
    await thread.ends()
    assert (len(assistant.files.stored), "10.txt, because only 10 files" in thread.text) == (10, True)


@pytest.mark.parametrize("why", ["archived", "idle"])
async def test_the_bot_deletes_its_own_uploads_and_no_others(bot, team, assistant, time, why):
    assistant.files.add("theirs.txt", b"x")
    assistant.faults.plan("confirm", Fault(503))
    thread = await team.member.mention("look", files=[team.member.attach("mine.txt", b"x")])
    await bot.rests()
    time.skip(6 * 86400)
    await time.passes(40)
    assert len(assistant.files.stored) == 3
    await team.member.reply(thread, f"{BOT} archive") if why == "archived" else time.skip(86400)
    await until(lambda: [file.name for file in assistant.files.stored.values()] == ["theirs.txt"])


async def test_the_assistants_files_appear_once_across_a_restart_and_foreign_ones_as_links(bot, team, slack, assistant):
    slack.faults.plan("files.completeUploadExternal", Fault(takes_effect=True, drop=True))
    assistant.will(
        file_part("data:image/png;base64," + base64.b64encode(b"inline").decode(), "inline.png"),
        file_part(assistant.url + assistant.files.add("a", b"stored"), "stored.png"),
        file_part(f"{slack.workspace.url}/api/auth.test", "foreign.png"),
        file_part(f"{assistant.url}/v1/assistant/chat/sessions", "account.png"),
        gate := Gate(),
        say("There."),
        emit(
            {"type": "source-url", "url": "https://example.com/?a=1&b=2", "title": "The <!here> page"}, in_history=True
        ),
    )
    thread = await team.member.mention("screenshot")
    await thread.shows("account.png: <http")
    await bot.restart()
    gate.open()
    await bot.rests()
    assert shared(slack, thread) == [("inline.png", b"inline"), ("stored.png", b"stored")]
    assert thread.text.count("foreign.png: <http") == 1
    assert "*Sources*\n• <https://example.com/?a=1&amp;b=2|The &lt;!here&gt; page>" in thread.text


async def test_a_request_that_outlasts_an_outage_goes_with_its_file_even_a_forwarded_one(team, assistant, time):
    for call in ("reserve", "create"):
        assistant.faults.plan(call, Fault(503, times=math.inf))
    forwarded = {"is_share": True, "text": "invoice", "files": [team.member.attach("invoice.pdf", b"x")]}
    thread = await team.member.mention("pay this", attachments=[forwarded])
    await time.passes(15)
    assistant.faults.clear()
    await thread.ends()
    assert "'invoice.pdf' (file id" in assistant.prompts[0]


async def test_a_slack_connect_file_that_is_only_an_id_is_looked_up(team, assistant):
    stubs = [{"id": ident} for ident in (team.member.attach("bill.pdf", b"bill")["id"], "F0GONE")]
    thread = await team.member.mention("pay", files=[stub | {"file_access": "check_file_info"} for stub in stubs])
    await thread.ends()
    assert [(file.name, file.content) for file in assistant.files.stored.values()] == [("bill.pdf", b"bill")]
    assert "Passed to the assistant: bill.pdf" in thread.text
    assert "F0GONE, because" in thread.text


async def test_a_photo_whose_length_differs_from_its_size_is_passed_on_whole(team, assistant):
    thread = await team.member.dm("look", files=[team.member.attach("a.jpg", b"photo", "image/jpeg") | {"size": 3}])
    await thread.ends()
    assert [file.content for file in assistant.files.stored.values()] == [b"photo"]


async def test_with_a_full_temporary_folder_the_file_fails_and_the_reply_ends(team, assistant, monkeypatch):
    class FullDisk(io.BytesIO):
        def write(self, _bytes):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("bot.slack.files.TemporaryFile", FullDisk)
    assistant.will(file_part(assistant.url + assistant.files.add("a", b"stored")), say("There."))
    thread = await team.member.mention("screenshot")
    await thread.ends()
    await thread.shows("temporary folder is full")
    assert thread.reply == ["There."]


async def test_a_file_is_shared_once_slack_is_back(bot, team, slack, assistant, time):
    slack.faults.plan("files.getUploadURLExternal", Fault(503, times=math.inf))
    assistant.will(file_part(assistant.url + assistant.files.add("a", b"stored")))
    thread = await team.member.mention("screenshot")
    await time.passes(60)
    slack.faults.clear()
    await bot.rests()
    assert shared(slack, thread) == [("shot.png", b"stored")]
