"""The Slack app's manifest, in either mode, from the one manifest.yml."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

EVENTS_PATH = "/slack/events"


def load(public_url: str | None = None) -> dict[str, Any]:
    """The manifest for Socket Mode, or for HTTP if the bot's public address is given."""
    package = Path(__file__).parent
    # A wheel carries the file inside the package; a checkout has it at the top.
    source = next(path for path in (package / "manifest.yml", package.parent / "manifest.yml") if path.exists())
    manifest: dict[str, Any] = yaml.safe_load(source.read_text(encoding="utf-8"))
    if public_url:
        url = public_url.rstrip("/").removesuffix(EVENTS_PATH) + EVENTS_PATH
        settings = manifest["settings"]
        settings["socket_mode_enabled"] = False
        settings["event_subscriptions"]["request_url"] = settings["interactivity"]["request_url"] = url
        for command in manifest["features"]["slash_commands"]:
            command["url"] = url
    return manifest


def as_yaml(public_url: str | None = None) -> str:
    return yaml.safe_dump(load(public_url), sort_keys=False, allow_unicode=True)


def creation_link(public_url: str | None = None) -> str:
    return "https://api.slack.com/apps?new_app=1&manifest_yaml=" + quote(as_yaml(public_url), safe="")


@cache
def scopes() -> frozenset[str]:
    return frozenset(load()["oauth_config"]["scopes"]["bot"])
