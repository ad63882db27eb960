import asyncio

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot.sandbox.slack.workspace import APP_TOKEN, APPROVER, BOT_TOKEN, BOT_USER, CHANNEL, MEMBER, ApiError
from tests.support.slack_client import until

READ_SCOPES = ["channels:read", "groups:read", "im:read", "mpim:read"]


def section(text):
    return {"type": "section", "text": {"type": "plain_text", "text": text}}


@pytest.fixture
def client(slack):
    yield AsyncWebClient(BOT_TOKEN, base_url=f"{slack.workspace.url}/api/", retry_handlers=[])
    slack.mistakes.clear()


async def refusal(call):
    with pytest.raises(SlackApiError) as raised:
        await call
    return raised.value.response["error"]


@pytest.mark.parametrize(
    ("blocks", "error"),
    [
        ([section("x")] * 51, "invalid_blocks"),
        ([section("&" * 601)], "invalid_blocks"),
        ([section(" ")], "invalid_blocks"),
        ([section("x" * 3000)] * 4, "msg_blocks_too_long"),
        ([{"type": "markdown", "text": "# a\nb\n" * 30}], "invalid_blocks"),
        ([{"type": "actions", "elements": [{"type": "multi_static_select", "action_id": "a"}]}], "invalid_blocks"),
    ],
)
async def test_blocks_past_a_limit_are_refused(client, blocks, error):
    assert await refusal(client.chat_postMessage(channel=CHANNEL, text="x", blocks=blocks)) == error


async def test_the_sixth_post_in_a_burst_is_rate_limited(client):
    for _ in range(5):
        await client.chat_postMessage(channel=CHANNEL, text="x")
    assert await refusal(client.chat_postMessage(channel=CHANNEL, text="x")) == "ratelimited"


async def test_an_open_stream_cannot_be_edited_or_outgrow_its_size(client, team):
    where = {"channel": team.member.direct_channel}
    root = team.member.write("hi", **where)
    where["ts"] = (await client.chat_startStream(**where, thread_ts=root.ts, markdown_text="x"))["ts"]
    assert await refusal(client.chat_update(**where, text="y")) == "streaming_state_conflict"
    assert await refusal(client.chat_appendStream(**where, markdown_text="é" * 5400)) == "msg_too_long"


async def test_what_the_manifest_lacks_is_refused(client, slack):
    slack.scopes.remove("users:read")
    assert await refusal(client.users_info(user="U0MEMBER1")) == "missing_scope"
    with pytest.raises(ApiError, match="not_subscribed"):
        slack.delivery.event({"type": "reaction_added"})


async def test_an_app_token_counts_only_in_the_header(client):
    assert await refusal(client.api_call("apps.connections.open", data={"token": APP_TOKEN})) == "invalid_auth"
    assert (await client.apps_connections_open(app_token=APP_TOKEN))["url"].startswith("ws")


@pytest.mark.parametrize(
    ("method", "sent", "error"),
    [
        ("auth.test", {}, "not_authed"),
        ("auth.test", {"data": {"token": BOT_TOKEN}}, None),
        ("auth.test", {"params": {"token": BOT_TOKEN}}, "invalid_auth"),
        ("auth.test", {"json": {"token": BOT_TOKEN}}, "invalid_auth"),
        ("auth.test", {"headers": {"Authorization": f"Bearer {APP_TOKEN}"}}, "not_allowed_token_type"),
        ("apps.connections.open", {"headers": {"Authorization": f"Bearer {BOT_TOKEN}"}}, "not_allowed_token_type"),
        ("chat.delete", {"data": {"token": BOT_TOKEN, "channel": CHANNEL}}, "invalid_arguments"),
        ("users.info", {"data": {"token": BOT_TOKEN, "user": MEMBER, "verbose": "1"}}, "invalid_arguments"),
        ("users.remove", {"data": {"token": BOT_TOKEN}}, "unknown_method"),
    ],
)
async def test_a_call_needs_the_right_token_in_the_right_place_and_known_arguments(client, method, sent, error):
    async with aiohttp.ClientSession() as http, http.post(client.base_url + method, **sent) as response:
        assert (await response.json()).get("error") == error


async def test_each_kind_of_conversation_needs_its_own_scope(client, slack):
    group_dm = slack.workspace.add_group_dm(MEMBER, APPROVER)
    slack.scopes = ["channels:read", "channels:history"]
    assert (await client.conversations_info(channel=CHANNEL))["channel"]["name"] == "general"
    assert await refusal(client.conversations_info(channel=group_dm)) == "missing_scope"
    assert await refusal(client.conversations_history(channel=group_dm)) == "missing_scope"
    assert await refusal(client.users_conversations(types="public_channel,im")) == "missing_scope"


async def test_only_members_are_listed_and_get_private_notes(client, slack, team):
    slack.scopes += READ_SCOPES
    slack.workspace.members[room := team.channel("C0ROOM001")] = {MEMBER}
    slack.workspace.channels["C0ELSEWHERE"] = "not_in_channel"
    channels = [CHANNEL, room, team.approver.direct_channel]
    members = [set((await client.conversations_members(channel=each))["members"]) - {BOT_USER} for each in channels]
    assert members == [{MEMBER, APPROVER}, {MEMBER}, {APPROVER}]
    assert [each["id"] for each in (await client.users_conversations())["channels"]] == [CHANNEL, room]
    assert await refusal(client.chat_postEphemeral(channel=room, user=APPROVER, text="x")) == "user_not_in_channel"


async def test_history_keeps_to_its_range_and_a_root_names_its_latest_reply(client, team):
    first, second, third = (team.member.write(text).ts for text in "abc")
    reply = team.member.write("d", thread_ts=second)
    between = {"channel": CHANNEL, "oldest": first, "latest": third}
    (root,) = (await client.conversations_history(**between))["messages"]
    assert (root["ts"], root["latest_reply"]) == (second, reply.ts)
    with_ends = (await client.conversations_history(**between, inclusive=True))["messages"]
    assert [message["ts"] for message in with_ends] == [third, second, first]


async def test_the_bots_own_file_share_has_no_bot_id(client):
    file = (await client.files_upload_v2(channel=CHANNEL, filename="a.png", content=b"png"))["file"]
    (share,) = (await client.conversations_history(channel=CHANNEL))["messages"]
    assert (share["user"], "bot_id" in share) == (BOT_USER, False)
    assert (await client.files_info(file=file["id"]))["file"]["size"] == 3


@pytest.fixture
async def socket(slack):
    async with aiohttp.ClientSession() as http, http.ws_connect(f"{slack.workspace.url}/link") as socket:
        await socket.receive_json()
        await until(lambda: slack.delivery.sockets)
        yield socket


async def test_a_group_dm_is_delivered(slack, team, socket):
    saying = asyncio.create_task(team.member.say("hi", slack.workspace.add_group_dm(MEMBER, APPROVER)))
    envelope = await socket.receive_json()
    await socket.send_json({"envelope_id": envelope["envelope_id"]})
    await saying
    assert envelope["payload"]["event"]["channel_type"] == "mpim"


@pytest.mark.parametrize("answer", [{}, {"response_action": "errors", "errors": {"why": "Too short"}}])
async def test_a_modal_is_updated_and_submitted_and_stays_open_on_errors(client, slack, team, socket, answer):
    label = section("Why")["text"]
    field = {"type": "input", "block_id": "why", "label": label}
    field["element"] = {"type": "plain_text_input", "action_id": "text"}
    view = {"type": "modal", "title": label, "blocks": [section("Loading")]}
    trigger = slack.interaction(MEMBER, CHANNEL, None)["trigger_id"]
    opened = (await client.views_open(trigger_id=trigger, view=view))["view"]
    form = view | {"blocks": [field], "callback_id": "reject", "private_metadata": "card 1"}
    assert await refusal(client.views_update(view_id=opened["id"], view=form)) == "invalid_blocks"
    await client.views_update(view_id=opened["id"], hash=opened["hash"], view=form | {"submit": label})
    assert await refusal(client.views_update(view_id=opened["id"], hash=opened["hash"], view=view)) == "hash_conflict"

    submitting = asyncio.create_task(team.member.submit(slack.workspace.modals[MEMBER], {"why": "No"}))
    envelope = await socket.receive_json()
    await socket.send_json({"envelope_id": envelope["envelope_id"], "payload": answer})
    sent = envelope["payload"]["view"]
    assert (sent["callback_id"], sent["private_metadata"]) == ("reject", "card 1")
    assert sent["state"]["values"]["why"]["text"]["value"] == "No"
    assert (await submitting, MEMBER in slack.workspace.modals) == (answer, bool(answer))
