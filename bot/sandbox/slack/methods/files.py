"""The methods for files."""

import mimetypes
import secrets

from bot.sandbox.slack.methods.messages import Messages
from bot.sandbox.slack.workspace import ApiError, Json, Workspace


class Files:
    def __init__(self, workspace: Workspace, messages: Messages) -> None:
        self.workspace = workspace
        self._messages = messages
        self._uploads: dict[str, Json] = {}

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
        self._messages.post(
            args | {"channel": args["channel_id"]}, text=args.get("initial_comment", ""), extras={"files": files}
        )
        return {"files": files}
