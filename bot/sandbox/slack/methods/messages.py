"""The methods that post, change and react to messages."""

from bot.sandbox.slack import validation
from bot.sandbox.slack.workspace import BOT_USER, ApiError, Json, Message, Workspace

STREAM_LIFE_S, STREAM_BYTES = 300, 10_600


class Messages:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def chat_postMessage(self, args: Json) -> Json:
        message = self.post(args, **_content(args, 40_000))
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
        message = self.post(args, **fields)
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

    def post(self, args: Json, **fields: object) -> Message:
        self._check_postable(args["channel"])
        message = self.workspace.add(args["channel"], BOT_USER, args.get("thread_ts"), **fields)
        self.workspace.on_write(message)
        return message

    def _check_postable(self, channel: str) -> None:
        if error := self.workspace.channels.get(channel, "channel_not_found"):
            raise ApiError(error)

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
