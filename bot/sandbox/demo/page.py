"""Serves the demo's page, which plays the part of a Slack client."""

import asyncio
from pathlib import Path

from aiohttp import web
from markdown_it import MarkdownIt

from bot.sandbox.slack.people import Person
from bot.sandbox.slack.server import SlackServer
from bot.sandbox.slack.workspace import BOT_USER, CHANNEL, Json, Message

_FOLDER = Path(__file__).parent
_markdown = MarkdownIt("js-default").disable("image")


class Page:
    def __init__(self, slack: SlackServer) -> None:
        self._slack, self._workspace = slack, slack.workspace

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(r"/{name:(page\.(js|css))?}", self._file),
            web.get("/state", self._state),
            web.post("/act", self._act),
        ]

    async def _file(self, request: web.Request) -> web.FileResponse:
        headers = {"Content-Security-Policy": "default-src 'self'; img-src data:"}
        return web.FileResponse(_FOLDER / (request.match_info["name"] or "page.html"), headers=headers)

    async def _state(self, request: web.Request) -> web.Response:
        workspace, viewer = self._workspace, request.query["as"]
        notes = [note for note in workspace.private_notes if note.only_for == viewer]

        def conversation(channel: str) -> list[Json]:
            listed = []
            for root in _in_order(workspace.threads[channel, None], notes, channel, None):
                listed += [root, *_in_order(workspace.threads[channel, root.ts], notes, channel, root.ts)]
            return [self._shown(message) for message in listed]

        home = [{"ts": "home", "blocks": workspace.homes[viewer]["blocks"]}] if viewer in workspace.homes else []
        return web.json_response(
            {
                "names": {user: fields["real_name"] for user, fields in workspace.users.items()},
                "channel": conversation(CHANNEL),
                "dm": conversation(workspace.direct_channel(viewer)),
                "home": home,
                "modal": workspace.modals.pop(viewer, None),
            }
        )

    async def _act(self, request: web.Request) -> web.Response:
        act = await request.json()
        person = Person(self._slack, act["as"])
        channel = person.direct_channel if act["tab"] == "dm" else CHANNEL
        if "text" in act:
            text = act["text"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
            await person.say(text if act["tab"] == "dm" else f"<@{BOT_USER}> {text}", channel, act.get("thread"))
        elif "label" in act:
            on = (
                {"blocks": act["blocks"]}
                if act["tab"] == "home"
                else self._workspace.messages.get((channel, act["ts"]))
            )
            if on:
                await asyncio.gather(
                    person.tap(on, act["label"], act["inputs"]), return_exceptions=True
                )  # It may be gone.
        else:
            await person.open_home()
        return web.json_response({})

    def _shown(self, message: Message) -> Json:
        blocks = [
            block | {"html": _markdown.render(block["text"])} if block["type"] == "markdown" else block
            for block in message.blocks
        ]
        reactions = self._workspace.reactions[message.channel, message.ts]
        return message.wire() | {"blocks": blocks, "private": bool(message.only_for), "reactions": reactions}


def _in_order(messages: list[Message], notes: list[Message], channel: str, root: str | None) -> list[Message]:
    here = [note for note in notes if (note.channel, note.thread_ts) == (channel, root)]
    return sorted(messages + here, key=lambda message: float(message.ts))
