"""Reads Slack's payloads into events."""

import json
import re

from bot import clock
from bot.core.ids import TaskKey, UserId, is_direct_message, task_key, thread_of
from bot.core.post import Attachment, Post
from bot.slack import buttons, markup
from bot.slack.api import Json
from bot.slack.events import HOME, ButtonTapped, HomeOpened, MessageDeleted, MessageEdited, MessagePosted, SlashCommand

SLACKBOT = "USLACKBOT"
_SPOKEN = (None, "file_share", "thread_broadcast", "me_message", "bot_message")


def message_event(event: Json, bot_user: UserId) -> MessagePosted | MessageEdited | MessageDeleted | None:
    """None for what is no concern of ours, which is then never stored."""
    channel, subtype = event["channel"], event.get("subtype")
    message = event.get("message") or event.get("previous_message") or event
    ts = event.get("deleted_ts") or message["ts"]
    root = message.get("thread_ts") or ts
    if subtype == "message_deleted" or message.get("subtype") == "tombstone":
        return MessageDeleted(channel=channel, root=root, ts=ts)
    if message.get("user") == bot_user or not (message.get("user") or message.get("bot_id")):
        return None
    written = post(message)
    texts = written.text + (event.get("previous_message") or {}).get("text", "")
    mentioned = event["type"] == "app_mention" or is_direct_message(channel) or bot_user in markup.mentioned(texts)
    if not mentioned and (root == ts or not written.user):
        return None
    if subtype == "message_changed":
        edited_ts = event.get("event_ts") or event["ts"]
        return MessageEdited(channel=channel, root=root, post=written, edited_ts=edited_ts, mentioned=mentioned)
    if subtype not in _SPOKEN:
        return None
    return MessagePosted(
        channel=channel,
        root=root,
        post=written,
        mentioned=mentioned,
        under_our_message=message.get("parent_user_id") == bot_user,
        app_ids=tuple(filter(None, [message.get("bot_id"), message.get("app_id")])),
        edited_ts=message.get("edited", {}).get("ts", "") if event["type"] == "app_mention" else "",
    )


def post(message: Json) -> Post:
    from_app = message.get("bot_id") or message.get("user") == SLACKBOT
    files = [file for holder in [message, *(message.get("attachments") or [])] for file in holder.get("files") or []]
    return Post(
        ts=message["ts"],
        user=message.get("user") or UserId(""),
        text=markup.own_content(message),
        attached=markup.attached_content(message),
        files=tuple(attachment(file) for file in files if file.get("mode") != "tombstone"),
        app=(message.get("username") or (message.get("bot_profile") or {}).get("name") or "App") if from_app else None,
        attached_authors=tuple(each["author_id"] for each in message.get("attachments") or [] if each.get("author_id")),
    )


def attachment(file: Json) -> Attachment:
    return Attachment(
        id=file["id"],
        name=file.get("name") or file.get("title") or file["id"],
        media_type=file.get("mimetype") or "application/octet-stream",
        size=file.get("size") or 0,
        url=None if file.get("is_external") else file.get("url_private_download"),
    )


def buttons_on(message: Json) -> list[buttons.Button | None]:
    return [buttons.parse(action, _reference(value)[1]) for action, value in _actions_on(message) if action]


def _actions_on(surface: Json) -> list[tuple[str | None, str | None]]:
    return [
        (element.get("action_id"), element.get("value"))
        for block in surface.get("blocks") or []
        for element in [*(block.get("elements") or []), block.get("accessory") or {}]
    ]


def tap(body: Json) -> ButtonTapped:
    action, surface, user = body["actions"][0], body.get("message") or body.get("view") or {}, body["user"]["id"]
    task, ref = _reference(action.get("value"))
    return ButtonTapped(
        identity=f"tapped:{user}:{action['action_ts']}:{action['action_id']}",
        task=task,
        action=action["action_id"],
        ref=ref,
        user=user,
        at=clock.now(),
        genuine=(action["action_id"], action.get("value")) in _actions_on(surface),
        channel=(body.get("channel") or {}).get("id"),
        message_ts=surface.get("ts"),
        thread_ts=surface.get("thread_ts"),
        response_url=body.get("response_url"),
        inputs=_inputs(body),
    )


def submission(body: Json) -> ButtonTapped:
    """A modal's Submit counts as a tap. The modal holds what we put in it: its button's value, and where that was."""
    view, user = body["view"], body["user"]["id"]
    origin = json.loads(view["private_metadata"])
    task, ref = _reference(origin["value"])
    return ButtonTapped(
        identity=f"tapped:{user}:{origin['ts']}:{view['callback_id']}",
        task=task,
        action=view["callback_id"],
        ref=ref,
        user=user,
        at=clock.now(),
        genuine=True,
        channel=origin["channel"],
        message_ts=None,
        thread_ts=origin["thread_ts"],
        response_url=None,
        inputs=_inputs(view),
    )


def modal_origin(tap: ButtonTapped) -> str:
    return json.dumps(
        {"value": f"{tap.task}|{tap.ref}", "ts": tap.ts, "channel": tap.channel, "thread_ts": tap.thread_ts}
    )


def slash_command(body: Json) -> SlashCommand:
    return SlashCommand(
        identity=f"command:{body['trigger_id']}",
        channel=body["channel_id"],
        user=body["user_id"],
        text=body.get("text") or "",
        response_url=body["response_url"],
        at=clock.now(),
    )


def home_opened(body: Json) -> HomeOpened | None:
    event = body["event"]
    if event.get("tab") != "home":
        return None
    return HomeOpened(identity=f"{HOME}{event['user']}:{body.get('event_id')}", user=event["user"])


def _reference(value: object) -> tuple[TaskKey, str]:
    task, _, ref = re.sub(r"[^\w.:|-]", "", str(value), flags=re.ASCII)[:200].partition("|")
    return task_key(*thread_of(TaskKey(task))), ref


def _inputs(holder: Json) -> dict[str, list[str]]:
    blocks = (holder.get("state") or {}).get("values", {}).values()
    return {name: _entered(field) for block in blocks for name, field in block.items()}


def _entered(field: Json) -> list[str]:
    chosen = field.get("selected_options") or [field.get("selected_option") or field]
    return [item["value"] for item in chosen if item.get("value")]
