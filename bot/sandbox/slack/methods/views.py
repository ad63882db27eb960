"""The methods for the Home tab and for modals."""

import secrets

from bot.sandbox.slack import validation
from bot.sandbox.slack.workspace import ApiError, Json, Workspace

TRIGGER_LIFE_S = 3


class Views:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.triggers: dict[str, tuple[str, float]] = {}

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
