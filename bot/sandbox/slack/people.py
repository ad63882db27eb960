"""A person in the workspace, doing what people do in a Slack client."""

import asyncio
import secrets
from collections.abc import Mapping
from typing import Any

from bot.sandbox.slack import validation
from bot.sandbox.slack.server import SlackServer
from bot.sandbox.slack.workspace import BOT_USER, CHANNEL, TEAM, Json, Message

Inputs = Mapping[str, str | list[str]]
"""By block id: the text typed, or the values of the options chosen."""


def buttons(blocks: list[Json]) -> dict[str, Json]:
    elements = [element for block in blocks for element in [*block.get("elements", []), block.get("accessory", {})]]
    return {element["text"]["text"]: element for element in elements if element.get("type") == "button"}


class Person:
    def __init__(self, slack: SlackServer, user: str) -> None:
        self.id = user
        self.direct_channel = slack.workspace.direct_channel(user)
        self._slack = slack
        self._workspace = slack.workspace

    def write(self, text: str, channel: str = CHANNEL, thread_ts: str | None = None, **extras: Any) -> Message:
        """Adds a message without telling the bot, as if it had not been in the channel yet."""
        blocks = extras.pop("blocks", [])
        return self._workspace.add(channel, self.id, thread_ts, text=text, blocks=blocks, extras=extras)

    async def say(self, text: str, channel: str = CHANNEL, thread_ts: str | None = None, **extras: Any) -> Message:
        message = self.write(text, channel, thread_ts, **extras)
        await self.announce(message)
        return message

    async def announce(self, message: Message) -> bool:
        """Sends the message's events. True if the bot acknowledged any of them."""
        subtype = {"subtype": "file_share"} if message.extras.get("files") else {}
        root = self._workspace.messages.get((message.channel, message.thread_ts or ""))
        return await self._events(message, message.wire() | subtype | ({"parent_user_id": root.user} if root else {}))

    async def edit(self, message: Message, text: str, **extras: Any) -> None:
        before = message.wire()
        message.text, message.extras = text, message.extras | extras | {"edited": {"ts": self._workspace.next_ts()}}
        await self._events(message, self._about("message_changed", message=message.wire(), previous_message=before))

    async def delete(self, message: Message) -> None:
        self._workspace.remove(message)
        event = self._about("message_deleted", deleted_ts=message.ts, previous_message=message.wire())
        if self._workspace.threads[message.channel, message.ts]:
            tombstone = {"subtype": "tombstone", "ts": message.ts, "thread_ts": message.ts, "user": "USLACKBOT"}
            event = self._about("message_changed", message=tombstone, previous_message=message.wire())
        await self._events(message, event, may_mention=False)

    def attach(self, name: str, content: bytes, media_type: str = "application/octet-stream") -> Json:
        file_id = "F" + secrets.token_hex(5).upper()
        self._workspace.files[file_id] = content
        return self._workspace.describe_file(file_id, name, len(content), media_type)

    async def tap(self, on: Message | Json, label: str, inputs: Inputs | None = None, **changes: str) -> bool:
        """Taps a button in a message or a Home view. `changes` alters what the client sends."""
        blocks = on.blocks if isinstance(on, Message) else on["blocks"]
        action = buttons(blocks)[label] | {"action_ts": self._workspace.next_ts()} | changes
        body = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": self.id},
            "actions": [action],
            "state": _entered(blocks, inputs or {}),
        }
        if isinstance(on, Message):
            body |= {
                "channel": {"id": on.channel},
                "message": on.wire(),
                **self._slack.interaction(self.id, on.channel, on),
            }
        else:
            body |= {"view": on, "trigger_id": self._slack.interaction(self.id, "", None)["trigger_id"]}
        return await self._slack.delivery.once("interactive", body)

    async def submit(self, view: Json, inputs: Inputs | None = None) -> Json | None:
        """Submits a modal. Returns the body of the bot's acknowledgement, or None if none came in time."""
        body: Json = {
            "type": "view_submission",
            "team": {"id": TEAM},
            "user": {"id": self.id},
            "view": view | {"state": _entered(view["blocks"], inputs or {})},
            "trigger_id": self._slack.interaction(self.id, "", None)["trigger_id"],
            "response_urls": [],
        }
        answer = await self._slack.delivery.answer_to("interactive", body)
        match answer:
            case None:
                pass
            case {"response_action": "errors", "errors": errors}:
                if not errors.keys() <= body["view"]["state"]["values"].keys():
                    self._slack.mistakes.append("view_submission: an error names no input block")
            case {"response_action": "update" | "push", "view": following}:
                validation.check_view(following, "modal")
                self._workspace.show_modal(self.id, following, view["id"])
            case _:
                self._workspace.modals.pop(self.id, None)
        return answer

    async def open_home(self) -> None:
        await self._slack.delivery.event(
            {"type": "app_home_opened", "user": self.id, "tab": "home", "channel": self.direct_channel}
        )

    async def command(self, text: str, channel: str = CHANNEL) -> bool:
        body = {"command": "/mobilerun", "text": text, "team_id": TEAM, "user_id": self.id, "channel_id": channel}
        return await self._slack.delivery.once("slash_commands", body | self._slack.interaction(self.id, channel, None))

    def _about(self, subtype: str, **fields: Any) -> Json:
        ts = self._workspace.next_ts()
        return {"type": "message", "subtype": subtype, "hidden": True, "ts": ts, "event_ts": ts, **fields}

    async def _events(self, message: Message, event: Json, *, may_mention: bool = True) -> bool:
        kind = self._workspace.kind(message.channel)
        events = [event | {"channel": message.channel, "channel_type": kind}]
        if may_mention and kind != "im" and f"<@{BOT_USER}>" in message.text:
            events.append(message.wire() | {"type": "app_mention", "channel": message.channel})
        return any(await asyncio.gather(*map(self._slack.delivery.event, events)))


def _entered(blocks: list[Json], inputs: Inputs) -> Json:
    return {"values": {block["block_id"]: _state(block, inputs) for block in blocks if block["type"] == "input"}}


def _state(block: Json, inputs: Inputs) -> Json:
    element, entered = block["element"], inputs.get(block["block_id"], block["element"].get("initial_value"))
    chosen = [
        option
        for option in element.get("options", [])
        if option["value"] in ([entered] if isinstance(entered, str) else entered or [])
    ]
    value: dict[str, Json] = {
        "plain_text_input": {"value": entered or None},
        "static_select": {"selected_option": chosen[0] if chosen else None},
        "multi_static_select": {"selected_options": chosen},
    }
    return {element["action_id"]: {"type": element["type"], **value[element["type"]]}}
