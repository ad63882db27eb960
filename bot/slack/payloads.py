"""Reads Slack's payloads into events."""

import re

from bot import clock, ids
from bot.slack import markup
from bot.slack.events import HOME, LINK_ACTION, Commanded, Deleted, Edited, Event, Json, OpenedHome, Post, Said, Tapped

_SPOKEN = (None, "file_share", "thread_broadcast", "me_message")


def read(body: Json, bot_user: str) -> Event | None:
    """None for what is no concern of ours, which is then never stored."""
    match body:
        case {"event": {"type": "message" | "app_mention"} as event}:
            return _message_event(event, bot_user)
        case {"event": {"type": "app_home_opened", "tab": "home", "user": user}}:
            return OpenedHome(identity=f"{HOME}{user}:{body.get('event_id')}", user=user)
        case {"type": "block_actions", "actions": [{"type": "button"} as action, *_]} if (
            action["action_id"] != LINK_ACTION
        ):
            return _tap(body, action)
        case {"command": _, "trigger_id": trigger, "channel_id": channel, "user_id": user}:
            return Commanded(
                identity=f"command:{trigger}",
                channel=channel,
                user=user,
                text=body.get("text") or "",
                response_url=body["response_url"],
                at=clock.now(),
            )
    return None


def _message_event(event: Json, bot_user: str) -> Event | None:
    channel, subtype = event["channel"], event.get("subtype")
    message = event.get("message") or event.get("previous_message") or event
    ts = event.get("deleted_ts") or message["ts"]
    root = message.get("thread_ts") or ts
    if subtype == "message_deleted" or message.get("subtype") == "tombstone":
        return Deleted(channel=channel, root=root, ts=ts)
    if message.get("bot_id") or message.get("user") in (None, bot_user, "USLACKBOT"):
        return None
    post = Post.read(message)
    texts = post.text + (event.get("previous_message") or {}).get("text", "")
    mentioned = event["type"] == "app_mention" or ids.is_direct_message(channel) or bot_user in markup.mentioned(texts)
    if not mentioned and root == ts:
        return None
    if subtype == "message_changed":
        return Edited(channel=channel, root=root, post=post, edited_ts=event.get("event_ts") or event["ts"])
    if subtype not in _SPOKEN:
        return None
    return Said(
        channel=channel,
        root=root,
        post=post,
        mentioned=mentioned,
        under_our_message=message.get("parent_user_id") == bot_user,
        edited_ts=message.get("edited", {}).get("ts", "") if event["type"] == "app_mention" else "",
    )


def _tap(body: Json, action: Json) -> Tapped:
    surface, user = body.get("message") or body.get("view") or {}, body["user"]["id"]
    buttons = [
        (element.get("action_id"), element.get("value"))
        for block in surface.get("blocks") or []
        for element in [*(block.get("elements") or []), block.get("accessory") or {}]
    ]
    task, _, ref = re.sub(r"[^\w.:|-]", "", str(action.get("value")), flags=re.ASCII)[:200].partition("|")
    fields = [field for block in (body.get("state") or {}).get("values", {}).values() for field in block.items()]
    return Tapped(
        identity=f"tapped:{user}:{action['action_ts']}:{action['action_id']}",
        task=task,
        ref=ref,
        action=action["action_id"],
        user=user,
        at=clock.now(),
        genuine=(action["action_id"], action.get("value")) in buttons,
        channel=(body.get("channel") or {}).get("id"),
        message_ts=surface.get("ts"),
        thread_ts=surface.get("thread_ts"),
        trigger_id=body.get("trigger_id") or "",
        response_url=body.get("response_url"),
        inputs={name: _entered(field) for name, field in fields},
    )


def _entered(field: Json) -> list[str]:
    chosen = field.get("selected_options") or [field.get("selected_option") or field]
    return [item["value"] for item in chosen if item.get("value")]
