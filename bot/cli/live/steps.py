"""Turns whatever a live step raises into its line of the report."""

import platform
import traceback
from collections.abc import Awaitable
from importlib.metadata import distributions
from pathlib import Path

from bot.assistant.errors import AssistantError
from bot.cli.checks import mobilerun_fix
from bot.cli.report import NotChecked, Report
from bot.problems import SetupError
from bot.slack.api import SlackError
from bot.slack.errors import Kind, advice, kind_of
from bot.slack.files import NoRoom


def heading() -> str:
    names = ("mobilerun-slack", "slack-sdk", "aiohttp", "httpx")
    versions = ", ".join(dict.fromkeys(f"{name} {each.version}" for name in names for each in distributions(name=name)))
    return (
        "\nLive checks. The lines from here on hold no content or secret, so they can be pasted into a bug report.\n"
        f"Versions: {versions}, Python {platform.python_version()} on {platform.system()}"
    )


async def step(report: Report, subject: str, check: Awaitable[str]) -> None:
    """No failure gets past this, so that the other steps and the clean-up still run."""
    with report.line(subject) as found:
        try:
            found.append(await check)
        except (SetupError, NotChecked):
            raise
        except Exception as error:
            raise SetupError(explain(error)) from None


def explain(error: Exception) -> str:
    if isinstance(error, SlackError):
        fix = f" {advice(error.code, None)}" if kind_of(error.code) in (Kind.APP, Kind.TOKEN) else ""
        return f"A call to Slack failed ({error.code}).{fix}"
    if isinstance(error, NoRoom):
        return "The temporary folder is full, or can't be written to. Free it, or set TMPDIR."
    if isinstance(error, AssistantError):
        return mobilerun_fix(error)
    # Its text may quote an answer, so only its type and place are given.
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"An answer was not as expected ({type(error).__name__} at {Path(place.filename).name}:{place.lineno})."


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise SetupError(otherwise)
