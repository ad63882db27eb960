"""The account's files, with storage on another origin as presigned addresses are."""

from dataclasses import dataclass

from aiohttp import web

from bot.sandbox.assistant.session import A_DATE, Json, new_id


@dataclass
class StoredFile:
    name: str
    media_type: str
    size: int
    content: bytes = b""
    ready: bool = False
    session: str | None = None


class Files:
    def __init__(self, mistakes: list[str]) -> None:
        self.stored: dict[str, StoredFile] = {}
        self.storage_url = ""
        self._mistakes = mistakes

    def add(self, name: str, content: bytes) -> str:
        """Returns the path, under the API, that downloads it."""
        self.stored[ident := new_id()] = StoredFile(name, "application/octet-stream", len(content), content, ready=True)
        return f"/v1/agents/files/{ident}/download"

    def storage_routes(self) -> list[web.RouteDef]:
        return [web.route("*", "/{id}", self._storage)]

    def reserve(self, args: Json) -> Json:
        self.stored[ident := new_id()] = StoredFile(
            args["filename"], args["mimeType"], args["sizeBytes"], session=args.get("chatSessionId")
        )
        return {"fileId": ident, "putUrl": f"{self.storage_url}/{ident}", "expiresAt": A_DATE}

    def confirm(self, args: Json) -> Json:
        file = self._find(args["id"])
        if len(file.content) != file.size:
            raise web.HTTPConflict
        file.ready = True
        sizes = {"sizeBytes": file.size, "actualSizeBytes": file.size}
        fixed = {"createdAt": A_DATE, "createdBy": "user", "enabled": True, "state": "ready", "zone": "user"}
        return {"fileId": args["id"], "filename": file.name, "mimeType": file.media_type} | sizes | fixed

    def delete(self, args: Json, *, ready: bool = True) -> Json:
        if self._find(args["id"]).ready != ready:
            raise web.HTTPConflict
        del self.stored[args["id"]]
        return {"ok": True}

    def download(self, args: Json) -> Json:
        self._find(args["id"])
        raise web.HTTPFound(f"{self.storage_url}/{args['id']}")

    def _find(self, ident: str) -> StoredFile:
        if ident not in self.stored:
            raise web.HTTPNotFound
        return self.stored[ident]

    async def _storage(self, request: web.Request) -> web.Response:
        if "Authorization" in request.headers:
            self._mistakes.append("a token was sent to storage")
        file = self._find(request.match_info["id"])
        if request.method == "PUT":
            file.content = await request.read()
        return web.Response(body=file.content if request.method == "GET" else None)
