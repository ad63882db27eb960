"""What Slack's reference asks of a call: its token, its scope and its arguments."""

from collections.abc import Collection
from dataclasses import dataclass

from bot.sandbox.slack.workspace import APP_TOKEN, BOT_TOKEN, ApiError, Json

_SCOPE_PREFIXES = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}
_PAGE = "cursor limit"
_RANGE = f"{_PAGE} include_all_metadata inclusive latest oldest"
_AUTHOR = "icon_emoji icon_url username"
_CONTENT = "as_user attachments blocks link_names markdown_text metadata parse text"


@dataclass(frozen=True)
class Rule:
    scope: str = ""
    """`{kind}` stands for the kind of each conversation that the call is about."""
    required: str = ""
    optional: str = ""
    token: str = BOT_TOKEN


@dataclass(frozen=True)
class Tokens:
    in_header: str
    in_form: str
    elsewhere: bool
    """Whether there is one in the query or in a JSON body."""


# Where Slack's own SDK sends or requires something else than the reference lists, this follows the SDK.
RULES = {
    "apps.connections.open": Rule(token=APP_TOKEN),
    "auth.test": Rule(),
    "chat.appendStream": Rule("chat:write", "channel ts", "chunks markdown_text"),
    "chat.delete": Rule("chat:write", "channel ts", "as_user"),
    "chat.postEphemeral": Rule("chat:write", "channel user", f"{_CONTENT} {_AUTHOR} thread_ts"),
    "chat.postMessage": Rule(
        "chat:write",
        "channel",
        f"{_CONTENT} {_AUTHOR} current_draft_last_updated_ts mrkdwn reply_broadcast thread_ts "
        "unfurl_app_links unfurl_links unfurl_media",
    ),
    "chat.startStream": Rule(
        "chat:write",
        "channel thread_ts",
        f"{_AUTHOR} chunks markdown_text recipient_team_id recipient_user_id task_display_mode",
    ),
    "chat.stopStream": Rule("chat:write", "channel ts", "blocks chunks markdown_text metadata session_status"),
    "chat.update": Rule("chat:write", "channel ts", f"{_CONTENT} file_ids reply_broadcast unfurled_attachments"),
    "conversations.history": Rule("{kind}:history", "channel", _RANGE),
    "conversations.info": Rule("{kind}:read", "channel", "include_locale include_num_members"),
    "conversations.members": Rule("{kind}:read", "channel", _PAGE),
    "conversations.open": Rule("im:write", "", "channel prevent_creation return_im users"),
    "conversations.replies": Rule("{kind}:history", "channel ts", _RANGE),
    "files.completeUploadExternal": Rule(
        "files:write", "files", f"{_AUTHOR} blocks channel_id channels initial_comment thread_ts"
    ),
    "files.delete": Rule("files:write", "file"),
    "files.getUploadURLExternal": Rule("files:write", "filename length", "alt_txt snippet_type"),
    "files.info": Rule("files:read", "file", f"{_PAGE} count page"),
    "reactions.add": Rule("reactions:write", "channel name timestamp"),
    "reactions.remove": Rule("reactions:write", "name", "channel file file_comment timestamp"),
    "usergroups.users.list": Rule("usergroups:read", "usergroup", "include_disabled team_id"),
    "users.conversations": Rule("{kind}:read", "", f"{_PAGE} exclude_archived exclude_muted team_id types user"),
    "users.info": Rule("users:read", "user", "include_locale"),
    "users.list": Rule("users:read", "", f"{_PAGE} include_locale team_id"),
    "views.open": Rule("", "view", "interactivity_pointer trigger_id"),
    "views.publish": Rule("", "user_id view", "hash interactivity_pointer"),
    "views.update": Rule("", "view", "external_id hash view_id"),
}


def rule_for(method: str) -> Rule:
    if method not in RULES:
        raise ApiError("unknown_method")
    return RULES[method]


def check_token(rule: Rule, tokens: Tokens) -> None:
    """A bot token may be in the header or a form's body, an app token only in the header."""
    token = tokens.in_form or tokens.in_header
    if tokens.elsewhere or (tokens.in_form and rule.token == APP_TOKEN):
        raise ApiError("invalid_auth", "the token is in the wrong place")
    if not token:
        raise ApiError("not_authed")
    if token != rule.token:
        raise ApiError("not_allowed_token_type" if token in (APP_TOKEN, BOT_TOKEN) else "invalid_auth")


def check_arguments(rule: Rule, args: Json) -> None:
    if missing := [name for name in rule.required.split() if args.get(name) in (None, "")]:
        raise ApiError("invalid_arguments", f"no {missing[0]}")
    # Bolt's client adds `team_id` to every call.
    if unknown := sorted(args.keys() - {"token", "team_id", *rule.required.split(), *rule.optional.split()}):
        raise ApiError("invalid_arguments", f"unknown argument {unknown[0]}")


def check_scope(rule: Rule, kinds: Collection[str], granted: Collection[str]) -> None:
    for kind in kinds:
        if (scope := rule.scope.format(kind=_SCOPE_PREFIXES[kind])) and scope not in granted:
            raise ApiError("missing_scope", scope, needed=scope)
