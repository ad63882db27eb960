"""The methods that tell who and what is in the workspace, and what was said."""

from decimal import Decimal

from bot.sandbox.slack.methods.arguments import is_set, kinds_asked_for, paged
from bot.sandbox.slack.workspace import BOT_ID, BOT_USER, TEAM, ApiError, Json, Message, Workspace


class Reading:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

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
        return paged("members", list(self.workspace.users.values()), args)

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
        return paged("members", sorted(self.workspace.members_of(self._visible(args["channel"]))), args)

    def conversations_replies(self, args: Json) -> Json:
        if not (root := self.workspace.messages.get((self._visible(args["channel"]), args["ts"]))):
            raise ApiError("thread_not_found")
        return self._read([root, *self._in_range(root.ts, args)], args)

    def conversations_history(self, args: Json) -> Json:
        if BOT_USER not in self.workspace.members_of(self._visible(args["channel"])):
            raise ApiError("not_in_channel")
        return self._read(self._in_range(None, args)[::-1], args)

    def users_conversations(self, args: Json) -> Json:
        workspace, user, kinds = self.workspace, args.get("user", BOT_USER), kinds_asked_for(args)
        found = [
            self._conversation(channel)
            for channel in workspace.channels
            if workspace.kind(channel) in kinds and user in workspace.members_of(channel) and self._can_see(channel)
        ]
        listed = [each for each in found if not (each["is_archived"] and is_set(args, "exclude_archived"))]
        return paged("channels", listed, args)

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

    def _in_range(self, root: str | None, args: Json) -> list[Message]:
        oldest, latest = Decimal(args.get("oldest") or 0), Decimal(args.get("latest") or "inf")
        ends = (oldest, latest) if is_set(args, "inclusive") else ()
        messages = self.workspace.threads[args["channel"], root]
        return [message for message in messages if oldest < Decimal(message.ts) < latest or Decimal(message.ts) in ends]

    def _read(self, messages: list[Message], args: Json) -> Json:
        with_metadata = is_set(args, "include_all_metadata")
        wire = [message.wire(with_metadata=with_metadata) | self._thread_summary(message) for message in messages]
        page = paged("messages", wire, args)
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
