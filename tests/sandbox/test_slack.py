import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot.sandbox.slack.workspace import APP_TOKEN, BOT_TOKEN, CHANNEL, ApiError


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
