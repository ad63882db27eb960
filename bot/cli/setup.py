"""`setup`: from nothing to a working `.env`. Each value is checked, then saved, before the next is asked for."""

import asyncio
import os
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager

import typer
from dotenv import dotenv_values, set_key

from bot import ids, logs, manifest
from bot.assistant.client import Assistant
from bot.cli import checks
from bot.problems import SetupError
from bot.settings import ENV_FILE, PADDING, SOURCES, Addresses, check_secret
from bot.slack import reading
from bot.slack.api import Json, Slack, SlackError
from bot.slack.budget import Priority

Check = Callable[[str], Coroutine[None, None, str]]


def setup(public_url: str | None) -> None:
    logs.configure(quiet=True)
    addresses = Addresses.load()
    print("1. Open this link, pick your workspace, and press Create, then Install to Workspace:\n")
    print(manifest.creation_link(public_url), end="\n\n")
    print(f"2. Paste each value below. Secrets are not shown as you type. Each is saved in {ENV_FILE} once it works.")
    services = _Services(addresses)
    _ask("SLACK_BOT_TOKEN", services.check_bot_token)
    if public_url:
        _ask("SLACK_SIGNING_SECRET", None)
        if _saved("SLACK_APP_TOKEN"):
            print(f"Note: SLACK_APP_TOKEN selects Socket Mode. Remove it from {ENV_FILE} to use HTTP.")
    else:
        _ask("SLACK_APP_TOKEN", services.check_app_token)
    _ask("MOBILERUN_API_KEY", services.check_key)
    _ask_approvers(services)
    print("\nDone. Start the bot with the `run` command, then /invite it to a channel and mention it.")


class _Services:
    """Each check has its own short-lived connection, since a person may take minutes over a prompt."""

    def __init__(self, addresses: Addresses) -> None:
        self._addresses = addresses
        self._bot_token = ""
        self._people: list[Json] = []

    async def check_bot_token(self, token: str) -> str:
        self._bot_token = token
        async with self._slack() as slack:
            identity = await slack.identify()
        checks.scopes(identity)
        return f"the bot in {identity.url}"

    async def check_app_token(self, token: str) -> str:
        async with self._slack() as slack:
            await slack.check_app_token(token)
        return "accepted"

    async def check_key(self, key: str) -> str:
        assistant = Assistant(self._addresses.mobilerun_base_url, key)
        try:
            return await checks.mobilerun_key(assistant)
        finally:
            await assistant.close()

    async def find_approvers(self, typed: str) -> tuple[list[str], str]:
        async with self._slack() as slack:
            found: list[str] = []
            for entry in filter(None, map(str.strip, typed.replace(";", ",").split(","))):
                try:
                    found += ids.people(entry)
                except ValueError:
                    found.append(_only_match(entry, await self._everyone(slack)))
            if not found:
                raise SetupError("Name at least one person.")
            return list(dict.fromkeys(found)), await checks.approvers(slack, await slack.identify(), found)

    async def _everyone(self, slack: Slack) -> list[Json]:
        if not self._people:
            members = reading.every("members", slack, slack.client.users_list, Priority.URGENT)
            try:
                self._people = [member async for member in members]
            except SlackError as error:
                raise SetupError(f"Slack would not list its members ({error.code}). Paste ids instead.") from None
        return [person for person in self._people if not person.get("deleted") and not person.get("is_bot")]

    @asynccontextmanager
    async def _slack(self) -> AsyncIterator[Slack]:
        slack = Slack(self._addresses.slack_api_url, self._bot_token)
        try:
            yield slack
        finally:
            await slack.close()


def _ask(name: str, check: Check | None) -> None:
    print(f"\n{name} is at {SOURCES[name]}.")
    while True:
        saved = _saved(name)
        label = f"{name} (Enter keeps the saved one)" if saved else name
        value = typer.prompt(label, default=saved or None, hide_input=True, show_default=False).strip(PADDING)
        try:
            check_secret(name, value)
            print(f"  ok: {asyncio.run(check(value)) if check else 'it has the right form'}")
            return _save(name, value)
        except ValueError as error:
            print(f"  That {error}.")
        except SetupError as error:
            print(f"  {error}")


def _ask_approvers(services: _Services) -> None:
    print("\nWho may approve payments and other risky steps? Give names or ids, with commas between them.")
    while True:
        try:
            approvers, names = asyncio.run(
                services.find_approvers(typer.prompt("Approvers", default=_saved("APPROVERS") or None))
            )
        except SetupError as error:
            print(f"  {error}")
            continue
        if typer.confirm(f"  Let {names} approve?", default=True):
            return _save("APPROVERS", ",".join(approvers))


def _only_match(entry: str, people: list[Json]) -> str:
    def names(person: Json) -> list[str]:
        known = [person.get("name"), person.get("real_name"), person.get("profile", {}).get("display_name")]
        return [name.casefold() for name in known if name]

    wanted = entry.lstrip("@").casefold()
    matches = [person for person in people if wanted in names(person)]
    matches = matches or [person for person in people if any(wanted in name for name in names(person))]
    if len(matches) == 1:
        return str(matches[0]["id"])
    listed = ", ".join(f"{person.get('real_name')} ({person['id']})" for person in matches[:10])
    raise SetupError(
        f"“{entry}” could be {listed}. Give the id." if matches else f"Nobody in the workspace is called “{entry}”."
    )


def _saved(name: str) -> str:
    return (dotenv_values(ENV_FILE, encoding="utf-8-sig", interpolate=False).get(name) or "").strip(PADDING)


def _save(name: str, value: str) -> None:
    try:
        ENV_FILE.touch(mode=0o600)
        ENV_FILE.chmod(0o600)
        # Notepad's byte-order mark would hide the first line's name from `set_key`.
        if (raw := ENV_FILE.read_bytes()).startswith(BOM_UTF8):
            ENV_FILE.write_bytes(raw.removeprefix(BOM_UTF8))
        set_key(ENV_FILE.resolve(), name, value, quote_mode="never")
    except OSError as error:
        raise SystemExit(f"{ENV_FILE} can't be written: {error.strerror}. Run this in a folder of your own.") from None
    if os.environ.get(name, value) != value:
        print(f"  Note: {name} is also set in the environment, which wins over {ENV_FILE}.")
