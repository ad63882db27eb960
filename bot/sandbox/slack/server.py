"""Slack's HTTP side: the Web API with its tokens, scopes and rate limits, response addresses and files."""

import asyncio
import json
import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web

from bot.sandbox.faults import Faults
from bot.sandbox.slack import reference, validation
from bot.sandbox.slack.delivery import Delivery
from bot.sandbox.slack.methods.arguments import kinds_asked_for
from bot.sandbox.slack.methods.files import Files
from bot.sandbox.slack.methods.messages import Messages
from bot.sandbox.slack.methods.reading import Reading
from bot.sandbox.slack.methods.views import Views
from bot.sandbox.slack.rates import Rates
from bot.sandbox.slack.workspace import BOT_TOKEN, BOT_USER, ApiError, Json, Message, Workspace

_JSON_FIELDS = ("blocks", "chunks", "metadata", "view", "files")
_BOT_MISTAKES = ("invalid_arguments", "invalid_blocks", "msg_", "missing_scope", "no_text", "unknown_method")


@dataclass
class _ResponseAddress:
    user: str
    channel: str
    message: Message | None
    expires_at: float
    uses_left: int = 5


class SlackServer:
    def __init__(self, manifest: Json, now: Callable[[], float]) -> None:
        self.workspace = Workspace(now)
        self.delivery = Delivery(manifest)
        self.rates = Rates()
        self.faults = Faults()
        self.scopes: list[str] = list(manifest["oauth_config"]["scopes"]["bot"])
        self.latency_s = 0.0
        self.calls: Counter[str] = Counter()
        self.rate_limited: Counter[str] = Counter()
        self.mistakes: list[str] = []
        """Calls that no correct bot would make."""
        self._addresses: dict[str, _ResponseAddress] = {}
        messages, self._views = Messages(self.workspace), Views(self.workspace)
        self._methods = (Reading(self.workspace), messages, Files(self.workspace, messages), self._views)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/api/{method}", self._api),
            web.get("/link", self.delivery.link),
            web.post("/respond/{address}", self._respond),
            web.post("/upload/{file}", self._upload),
            web.get("/download/{file}", self._download),
        ]

    def interaction(self, user: str, channel: str, message: Message | None) -> Json:
        """The two short-lived handles that come with a tap or a command."""
        token, now = secrets.token_hex(8), self.workspace.now()
        self._addresses[token] = _ResponseAddress(user, channel, message, now + 1800)
        self._views.triggers[token] = (user, now)
        return {"trigger_id": token, "response_url": f"{self.workspace.url}/respond/{token}"}

    async def _api(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        body = (
            await request.json()
            if request.content_type == "application/json" and request.can_read_body
            else await request.post()
        )
        args = {
            name: json.loads(value) if name in _JSON_FIELDS and isinstance(value, str) else value
            for name, value in {**request.query, **body}.items()
        }
        is_form = request.content_type != "application/json"
        tokens = reference.Tokens(
            in_header=request.headers.get("Authorization", "").removeprefix("Bearer "),
            in_form=str(body.get("token", "")) if is_form else "",
            elsewhere="token" in request.query or ("token" in body and not is_form),
        )
        await asyncio.sleep(self.latency_s)

        async def carry_out() -> web.Response:
            return self._call(method, tokens, args)

        response: web.Response = await self.faults.around(method, args, request, carry_out)
        return response

    def _call(self, method: str, tokens: reference.Tokens, args: Json) -> web.Response:
        channel = args.get("channel", "")
        if wait_s := self.rates.retry_after(method, channel, self.workspace.now()):
            self.rate_limited[method] += 1
            return web.json_response(
                {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": str(wait_s)}
            )
        self.calls[method] += 1
        try:
            answer = {"ok": True} | self._carry_out(method, tokens, args)
            no_unfurls = all(str(args.get(flag)).lower() == "false" for flag in ("unfurl_links", "unfurl_media"))
            if method == "chat.postMessage" and not no_unfurls:
                self.mistakes.append("chat.postMessage: links would unfurl")
        except (ApiError, KeyError) as failure:
            error = failure if isinstance(failure, ApiError) else ApiError("invalid_arguments", f"no {failure}")
            if error.code.startswith(_BOT_MISTAKES):
                self.mistakes.append(f"{method}: {error}")
            answer = {"ok": False, "error": error.code, **error.details}
        return web.json_response(answer, headers={"x-oauth-scopes": ",".join(self.scopes)})

    def _carry_out(self, method: str, tokens: reference.Tokens, args: Json) -> Json:
        rule = reference.rule_for(method)
        reference.check_token(rule, tokens)
        reference.check_arguments(rule, args)
        kinds = [self.workspace.kind(args["channel"])] if "channel" in args else kinds_asked_for(args)
        reference.check_scope(rule, kinds, self.scopes)
        name = method.replace(".", "_")
        answer: Json = next(getattr(group, name) for group in self._methods if hasattr(group, name))(args)
        return answer

    async def _respond(self, request: web.Request) -> web.Response:
        response: web.Response = await self.faults.around("response_url", {}, request, lambda: self._answer(request))
        return response

    async def _answer(self, request: web.Request) -> web.Response:
        address, body = self._addresses.get(request.match_info["address"]), await request.json()
        if not address or not address.uses_left or self.workspace.now() > address.expires_at:
            return web.json_response({"ok": False, "error": "expired_url"}, status=404)
        address.uses_left -= 1
        self.calls["response_url"] += 1
        try:
            validation.check_message(body.get("blocks", []))
        except ApiError as error:
            self.mistakes.append(f"response_url: {error}")
            return web.json_response({"ok": False, "error": error.code}, status=400)
        if address.message and body.get("replace_original"):
            address.message.text, address.message.blocks = body["text"], body.get("blocks", [])
            address.message.edits += 1
            self.workspace.on_write(address.message)
        else:
            note = Message(
                address.channel,
                self.workspace.next_ts(),
                BOT_USER,
                None,
                body["text"],
                body.get("blocks", []),
                only_for=address.user,
            )
            self.workspace.private_notes.append(note)
        return web.json_response({"ok": True})

    async def _upload(self, request: web.Request) -> web.Response:
        self.workspace.files[request.match_info["file"]] = await request.read()
        return web.Response(text="OK")

    async def _download(self, request: web.Request) -> web.Response:
        response: web.Response = await self.faults.around(
            "download", {"host": request.url.host}, request, lambda: self._file(request)
        )
        return response

    async def _file(self, request: web.Request) -> web.Response:
        content = self.workspace.files.get(request.match_info["file"])
        if (
            content is None
            or request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}"
            or "files:read" not in self.scopes
        ):
            return web.Response(text="<html><title>Sign in to Slack</title></html>", content_type="text/html")
        media_type = self.workspace.file_details.get(request.match_info["file"], {}).get("mimetype")
        return web.Response(body=content, content_type=media_type)
