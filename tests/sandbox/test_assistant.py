from mobilerun_sdk import AsyncMobilerun

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, question, say
from bot.sandbox.assistant.server import API_KEY
from tests.support.slack_client import until


async def test_the_official_sdk_accepts_every_answer_under_strict_validation(assistant):
    async def open_card():
        await until(lambda: next(iter(assistant.running)).cards)
        return (await chat.history(session_id=session.id)).messages[-1].parts[0].input

    async with AsyncMobilerun(api_key=API_KEY, base_url=f"{assistant.url}/v1", _strict_response_validation=True) as sdk:
        chat = sdk.assistant.conversations
        session = (await chat.create(title="Test")).session
        assert (await chat.update(session.id, pinned=True)).session.pinned
        assert [listed.id for listed in (await chat.list()).sessions] == [session.id]

        assistant.will(say("Hi."), *[ask_question(question("Day?", "A"))] * 2, ask_approval("a.b"), Gate())
        streaming = {"Accept": "text/event-stream"}
        async with chat.with_streaming_response.send(session_id=session.id, message="go", extra_headers=streaming):
            await chat.answer_question(question_id=(await open_card())["questionID"], answers=[[{"label": "A"}]])
            await chat.reject_question(question_id=(await open_card())["questionID"])
            await chat.answer_permission(permission_id=(await open_card())["permissionID"], response="once")
            async with chat.with_streaming_response.stream(session_id=session.id) as replay:
                assert (await chat.abort(session_id=session.id)).ok
                assert '"delta": "Hi."' in await replay.text()
        assert (await chat.history(session_id=session.id)).turn_state.outcome == "aborted-fe"
        assert assistant.decisions == [[[{"label": "A"}]], "dismissed", "once"]

        slot = await sdk.files.upload_url(filename="empty", mime_type="text/plain", size_bytes=0)
        assert (await sdk.files.confirm(slot.file_id)).state == "ready"
        assert (await sdk.files.delete(slot.file_id)).ok


async def test_the_official_sdk_accepts_the_devices_and_their_pictures(assistant):
    async with AsyncMobilerun(api_key=API_KEY, base_url=f"{assistant.url}/v1", _strict_response_validation=True) as sdk:
        assert (await sdk.devices.list()).items is None
        phones = [assistant.devices.add(f"Pixel {number}") for number in range(25)]
        assistant.devices.add("iPhone", "stopped", "ios")
        assistant.devices.add("Sold", "terminated")
        first, second = await sdk.devices.list(), await sdk.devices.list(page=2)
        assert [(len(page.items), page.pagination.has_next) for page in (first, second)] == [(20, True), (6, False)]
        for query in ({"state": ["stopped"]}, {"platform": "ios"}, {"search": "PHON"}, {"name": "Phone"}):
            assert [item.name for item in (await sdk.devices.list(**query)).items] == ["iPhone"]
        picture = await sdk.devices.screenshots.with_raw_response.capture(phones[0].id)
        assert (picture.headers["Content-Type"], (await picture.read())[:4]) == ("image/png", b"\x89PNG")
