"""The Web API methods that a bot can call. Each is named after Slack's, with `_` for the dots."""

import mimetypes
import secrets
from decimal import Decimal

from bot.sandbox.slack import validation
from bot.sandbox.slack.workspace import BOT_ID, BOT_USER, TEAM, ApiError, Json, Message, Workspace

STREAM_LIFE_S, STREAM_BYTES, TRIGGER_LIFE_S = 300, 10_600, 3
_CONVERSATION_TYPES = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}


def kinds_asked_for(args: Json) -> list[str]:
    """The kinds of conversation that a `types` argument names."""
    types = args.get("types", "public_channel").replace(" ", "").split(",")
    if not set(types) <= _CONVERSATION_TYPES.keys():
        raise ApiError("invalid_types")
    return [_CONVERSATION_TYPES[name] for name in types]


class Methods:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.triggers: dict[str, tuple[str, float]] = {}
        self._uploads: dict[str, Json] = {}

    def auth_test(self, _args: Json) -> Json:
        return {
            "url": "https://sandbox.slack.com/",
            "team": "Sandbox",
            "team_id": TEAM,
            **({"enterprise_id": self.workspace.enterprise} if self.workspace.enterprise else {}),
            "user_id": BOT_USER,
            "bot_id": BOT_ID,
        }

    def apps_connections_open(self, _args: Json) -> Json:
        return {"url": f"{self.workspace.url.replace('http', 'ws')}/link"}

    def users_info(self, args: Json) -> Json:
        if args["user"] not in self.workspace.users:
            raise ApiError("user_not_found")
        return {"user": self.workspace.users[args["user"]]}

    def users_list(self, args: Json) -> Json:
        return _page("members", list(self.workspace.users.values()), args)

    def usergroups_users_list(self, args: Json) -> Json:
        if args["usergroup"] not in self.workspace.groups:
            raise ApiError("no_such_subteam")
        return {"users": self.workspace.groups[args["usergroup"]]}

    def conversations_open(self, args: Json) -> Json:
        return {
            "channel": {"id": self.workspace.direct_channel(self.users_info({"user": args["users"]})["user"]["id"])}
        }

    def conversations_info(self, args: Json) -> Json:
        return {"channel": self._conversation(self._visible(args["channel"]))}

    def conversations_members(self, args: Json) -> Json:
        return _page("members", sorted(self.workspace.members_of(self._visible(args["channel"]))), args)

    def users_conversations(self, args: Json) -> Json:
        workspace, user, kinds = self.workspace, args.get("user", BOT_USER), kinds_asked_for(args)
        found = [
            self._conversation(channel)
            for channel in workspace.channels
            if workspace.kind(channel) in kinds and user in workspace.members_of(channel) and self._can_see(channel)
        ]
        listed = [each for each in found if not (each["is_archived"] and _is_set(args, "exclude_archived"))]
        return _page("channels", listed, args)

    def conversations_replies(self, args: Json) -> Json:
        if not (root := self.workspace.messages.get((self._visible(args["channel"]), args["ts"]))):
            raise ApiError("thread_not_found")
        return self._read([root, *self._in_range(root.ts, args)], args)

    def conversations_history(self, args: Json) -> Json:
        if BOT_USER not in self.workspace.members_of(self._visible(args["channel"])):
            raise ApiError("not_in_channel")
        return self._read(self._in_range(None, args)[::-1], args)

    def chat_postMessage(self, args: Json) -> Json:
        message = self._post(args, **_content(args, 40_000))
        return {"channel": message.channel, "ts": message.ts, "message": message.wire()}

    def chat_postEphemeral(self, args: Json) -> Json:
        self._check_postable(args["channel"])
        if args["user"] not in self.workspace.members_of(args["channel"]):
            raise ApiError("user_not_in_channel")
        note = Message(
            args["channel"],
            self.workspace.next_ts(),
            BOT_USER,
            args.get("thread_ts"),
            only_for=args["user"],
            **_content(args, 40_000),
        )
        if not note.thread_ts or self.workspace.threads[note.channel, note.thread_ts]:  # Else Slack shows nothing.
            self.workspace.private_notes.append(note)
        return {"message_ts": note.ts}

    def chat_update(self, args: Json) -> Json:
        message = self._own(args)
        if self._is_streaming(message):
            raise ApiError("streaming_state_conflict")
        content = _content(args, 4000)
        message.text, message.blocks = content["text"], content["blocks"]
        message.metadata = content["metadata"] or message.metadata
        message.edits += 1
        self.workspace.on_write(message)
        return {"channel": message.channel, "ts": message.ts}

    def chat_delete(self, args: Json) -> Json:
        self.workspace.remove(self._own(args))
        return {}

    def chat_startStream(self, args: Json) -> Json:
        if not args["channel"].startswith("D"):
            recipient = self.workspace.users.get(args["recipient_user_id"], {})
            if recipient.get("team_id") != args["recipient_team_id"]:
                raise ApiError("user_not_found")
        text = _streamed("", args)
        fields = {"text": text, "blocks": [{"type": "markdown", "text": text}], "streaming_since": self.workspace.now()}
        message = self._post(args, **fields)
        return {"channel": message.channel, "ts": message.ts}

    def chat_appendStream(self, args: Json) -> Json:
        if not (args.get("chunks") or args.get("markdown_text")):
            raise ApiError("invalid_arguments", "nothing to append")
        return self._extend(args, [])

    def chat_stopStream(self, args: Json) -> Json:
        answer = self._extend(args, args.get("blocks") or [])
        self._own(args).streaming_since = None
        return answer

    def reactions_add(self, args: Json) -> Json:
        if args["name"] in (reactions := self._reactions(args)):
            raise ApiError("already_reacted")
        reactions.append(args["name"])
        return {}

    def reactions_remove(self, args: Json) -> Json:
        if args["name"] not in (reactions := self._reactions(args)):
            raise ApiError("no_reaction")
        reactions.remove(args["name"])
        return {}

    def views_publish(self, args: Json) -> Json:
        validation.check_view(args["view"], "home")
        self.workspace.homes[args["user_id"]] = args["view"]
        return {}

    def views_open(self, args: Json) -> Json:
        user, issued_at = self.triggers.pop(args["trigger_id"], ("", 0))
        if self.workspace.now() - issued_at > TRIGGER_LIFE_S:
            raise ApiError("expired_trigger_id")
        validation.check_view(args["view"], "modal")
        return {"view": self.workspace.show_modal(user, args["view"], "V" + secrets.token_hex(5).upper())}

    def views_update(self, args: Json) -> Json:
        field, wanted = ("external_id", args["external_id"]) if args.get("external_id") else ("id", args["view_id"])
        for user, view in self.workspace.modals.items():
            if view[field] == wanted:
                if args.get("hash", view["hash"]) != view["hash"]:
                    raise ApiError("hash_conflict")
                validation.check_view(args["view"], "modal")
                return {"view": self.workspace.show_modal(user, args["view"], view["id"])}
        raise ApiError("not_found")

    def files_info(self, args: Json) -> Json:
        if args["file"] not in self.workspace.file_details:
            raise ApiError("file_not_found")
        return {"file": self.workspace.file_details[args["file"]]}

    def files_delete(self, args: Json) -> Json:
        if not self.workspace.file_details.pop(args["file"], None):
            raise ApiError("file_not_found")
        self.workspace.files.pop(args["file"], None)
        return {}

    def files_getUploadURLExternal(self, args: Json) -> Json:
        file_id = "F" + secrets.token_hex(5).upper()
        media_type = mimetypes.guess_type(args["filename"])[0] or "application/octet-stream"
        self._uploads[file_id] = self.workspace.describe_file(
            file_id, args["filename"], int(args["length"]), media_type
        )
        return {"file_id": file_id, "upload_url": f"{self.workspace.url}/upload/{file_id}"}

    def files_completeUploadExternal(self, args: Json) -> Json:
        files = [self._uploads.pop(file["id"], None) for file in args["files"]]
        if not all(file and len(self.workspace.files.get(file["id"], b"")) == file["size"] for file in files):
            raise ApiError("file_not_found")
        self._post(
            args | {"channel": args["channel_id"]}, text=args.get("initial_comment", ""), extras={"files": files}
        )
        return {"files": files}

    def _can_see(self, channel: str) -> bool:
        exists = self.workspace.channels.get(channel, "channel_not_found") != "channel_not_found"
        return exists and (self.workspace.kind(channel) == "channel" or BOT_USER in self.workspace.members_of(channel))

    def _visible(self, channel: str) -> str:
        if not self._can_see(channel):
            raise ApiError("channel_not_found")
        return channel

    def _conversation(self, channel: str) -> Json:
        kind, members = self.workspace.kind(channel), self.workspace.members_of(channel)
        common = {
            "id": channel,
            "is_im": kind == "im",
            "is_archived": self.workspace.channels[channel] == "is_archived",
        }
        if kind == "im":
            return common | {"user": min(members - {BOT_USER}, default=BOT_USER)}
        return common | {
            "name": self.workspace.names.get(channel, channel[2:].lower()),
            "is_mpim": kind == "mpim",
            "is_private": kind != "channel",
            "is_member": BOT_USER in members,
        }

    def _check_postable(self, channel: str) -> None:
        if error := self.workspace.channels.get(channel, "channel_not_found"):
            raise ApiError(error)

    def _post(self, args: Json, **fields: object) -> Message:
        self._check_postable(args["channel"])
        message = self.workspace.add(args["channel"], BOT_USER, args.get("thread_ts"), **fields)
        self.workspace.on_write(message)
        return message

    def _own(self, args: Json) -> Message:
        message = self.workspace.find(args["channel"], args["ts"])
        if message.user != BOT_USER:
            raise ApiError("cant_update_message")
        return message

    def _is_streaming(self, message: Message) -> bool:
        if message.streaming_since and self.workspace.now() - message.streaming_since > STREAM_LIFE_S:
            message.streaming_since = None
        return message.streaming_since is not None

    def _extend(self, args: Json, more_blocks: list[Json]) -> Json:
        message = self._own(args)
        if not self._is_streaming(message):
            raise ApiError("message_not_in_streaming_state")
        validation.check_message(more_blocks)
        message.text = _streamed(message.text, args)
        message.blocks = [{"type": "markdown", "text": message.text}, *more_blocks]
        self.workspace.on_write(message)
        return {"channel": message.channel, "ts": message.ts}

    def _reactions(self, args: Json) -> list[str]:
        message = self.workspace.find(args["channel"], args["timestamp"])
        return self.workspace.reactions[message.channel, message.ts]

    def _in_range(self, root: str | None, args: Json) -> list[Message]:
        oldest, latest = Decimal(args.get("oldest") or 0), Decimal(args.get("latest") or "inf")
        ends = (oldest, latest) if _is_set(args, "inclusive") else ()
        messages = self.workspace.threads[args["channel"], root]
        return [message for message in messages if oldest < Decimal(message.ts) < latest or Decimal(message.ts) in ends]

    def _read(self, messages: list[Message], args: Json) -> Json:
        with_metadata = _is_set(args, "include_all_metadata")
        wire = [message.wire(with_metadata=with_metadata) | self._thread_summary(message) for message in messages]
        page = _page("messages", wire, args)
        return page | {"has_more": bool(page["response_metadata"]["next_cursor"])}

    def _thread_summary(self, root: Message) -> Json:
        if not (replies := self.workspace.threads.get((root.channel, root.ts))):
            return {}
        return {
            "thread_ts": root.ts,
            "reply_count": len(replies),
            "reply_users": list(dict.fromkeys(reply.user for reply in replies))[:5],
            "latest_reply": replies[-1].ts,
        }


def _is_set(args: Json, flag: str) -> bool:
    return args.get(flag) in (True, "true", "1")


def _content(args: Json, most_text: int) -> Json:
    text, blocks = args.get("text") or "", args.get("blocks") or []
    if not text and not blocks:
        raise ApiError("no_text")
    if len(text) > most_text:
        raise ApiError("msg_too_long")
    validation.check_message(blocks)
    return {"text": text, "blocks": blocks, "metadata": args.get("metadata")}


def _streamed(so_far: str, args: Json) -> str:
    if "chunks" in args and "markdown_text" in args:
        raise ApiError("invalid_arguments", "both chunks and markdown_text")
    text: str = so_far + args.get("markdown_text", "") + "".join(chunk["text"] for chunk in args.get("chunks", []))
    if len(text.encode()) > STREAM_BYTES:
        raise ApiError("msg_too_long")
    return text


def _page(name: str, items: list[Json] | list[str], args: Json) -> Json:
    start = int(args.get("cursor") or 0)
    end = start + min(int(args.get("limit", 100)), 1000)
    return {name: items[start:end], "response_metadata": {"next_cursor": str(end) if end < len(items) else ""}}
