"""Two bridges written as Slack's docs show. Both obey Retry-After. Usage: baselines.py helper|loop"""

import asyncio
import json
import os
import sys

import httpx
from aiohttp import web
from httpx_sse import aconnect_sse
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient

slack = AsyncWebClient(
    os.environ["SLACK_BOT_TOKEN"],
    base_url=os.environ["SLACK_API_URL"],
    retry_handlers=[AsyncRateLimitErrorRetryHandler(max_retry_count=99)],
)
mobilerun = httpx.AsyncClient(
    base_url=os.environ["MOBILERUN_BASE_URL"],
    headers={"Authorization": f"Bearer {os.environ['MOBILERUN_API_KEY']}"},
    timeout=None,
)


async def deltas(event):
    session = (await mobilerun.post("/assistant/chat/sessions", json={"title": "task"})).json()["session"]["id"]
    body = {"sessionId": session, "message": event["text"]}
    async with aconnect_sse(mobilerun, "POST", "/assistant/chat/message", json=body) as source:
        async for frame in source.aiter_sse():
            if '"text-delta"' in frame.data:
                yield json.loads(frame.data)["delta"]


async def helper(event, body):
    stream = await slack.chat_stream(
        channel=event["channel"],
        thread_ts=event["ts"],
        recipient_team_id=body["team_id"],
        recipient_user_id=event["user"],
    )
    async for delta in deltas(event):
        await stream.append(markdown_text=delta)
    await stream.stop()


async def loop(event):
    text, shown, ts, begun = "", "", None, asyncio.Event()

    async def read():
        nonlocal text
        async for delta in deltas(event):
            text += delta
            begun.set()

    reading = asyncio.create_task(read())
    await begun.wait()
    while not reading.done() or shown != text:
        second = asyncio.create_task(asyncio.sleep(1))
        if shown != text:
            shown = text
            content = {"channel": event["channel"], "text": "Reply", "blocks": [{"type": "markdown", "text": text}]}
            answer = await (
                slack.chat_update(ts=ts, **content) if ts else slack.chat_postMessage(thread_ts=event["ts"], **content)
            )
            ts = answer["ts"]
        await second


async def main(relay):
    app = AsyncApp(client=slack)
    app.event("app_mention")(relay)
    app.event("message", matchers=[is_direct])(relay)
    app.event("message")(ignore)
    await AsyncSocketModeHandler(app, os.environ["SLACK_APP_TOKEN"]).connect_async()
    health = web.Application()
    health.router.add_get("/healthz", ok)
    await (runner := web.AppRunner(health)).setup()
    await web.TCPSite(runner, "127.0.0.1", int(os.environ["PORT"])).start()
    await asyncio.Event().wait()


async def is_direct(event):
    return event.get("channel_type") == "im"


async def ignore():
    """Bolt acknowledges only what has a listener."""


async def ok(_request):
    return web.Response()


asyncio.run(main({"helper": helper, "loop": loop}[sys.argv[1]]))
