"""The command line."""

import gc
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from bot import __version__
from bot.problems import SetupError

app = typer.Typer(
    help="Work with the Mobilerun assistant from Slack. Settings come from the environment or .env.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
PublicUrl = Annotated[str | None, typer.Option(help="The bot's public address, to use HTTP instead of Socket Mode.")]
_DATES = ["%Y-%m-%d"]


def main() -> None:
    try:
        app(prog_name="mobilerun-slack")
    except SetupError as error:
        print("Please fix this first:", *(f"- {problem}" for problem in error.problems), sep="\n", file=sys.stderr)
        sys.exit(2)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mobilerun-slack {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def run() -> None:
    """Run the bot."""
    with _importing():
        from bot.cli import run

    run.run()


@app.command()
def demo(port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 0) -> None:
    """Try the bot in a browser, with no account."""
    with _importing():
        from bot.cli import demo

    demo.demo(port)


@app.command()
def setup(url: PublicUrl = None) -> None:
    """Create the Slack app and write .env, step by step."""
    with _importing():
        from bot.cli import setup

    setup.setup(_public(url))


@app.command()
def manifest(url: PublicUrl = None) -> None:
    """Print the Slack app's manifest."""
    from bot import manifest

    print(manifest.as_yaml(_public(url)), end="")


@app.command()
def doctor(
    live: Annotated[
        bool,
        typer.Option(
            "--live",
            help="Also test in an approver's DM, and in three turns, which use credits.",
        ),
    ] = False,
) -> None:
    """Check the settings, both services and the store."""
    with _importing():
        from bot.cli import doctor

    raise typer.Exit(0 if doctor.doctor(live=live) else 1)


@app.command()
def audit(
    since: Annotated[
        datetime | None, typer.Option(formats=_DATES, metavar="YYYY-MM-DD", help="First day, in UTC.")
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=_DATES, metavar="YYYY-MM-DD", help="Last day, in UTC.")
    ] = None,
    person: Annotated[str | None, typer.Option(help="A name or a Slack user id: what they did, or asked for.")] = None,
    action: Annotated[str | None, typer.Option(help="An action, or a pattern such as 'payments.*'.")] = None,
    format: Literal["table", "jsonl", "csv"] = "table",
) -> None:
    """Print who asked, what was shown, who decided, and what each turn cost."""
    with _importing():
        from bot.cli import audit

    audit.audit(since, until, person, action, format)


@app.command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]) -> None:
    """Copy the SQLite store to FILE, even while the bot runs."""
    with _importing():
        from bot.cli import backup

    _wait_for(backup.backup(file.expanduser()))


@app.command()
def restore(file: Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]) -> None:
    """Put FILE in the place of the SQLite store, while the bot is stopped."""
    with _importing():
        from bot.cli import backup

    _wait_for(backup.restore(file.expanduser()))


@app.command()
def mark_restored() -> None:
    """Say that the store was restored by another tool, before you start the bot on it."""
    with _importing():
        from bot.cli import backup

    _wait_for(backup.mark_restored())


@contextmanager
def _importing() -> Iterator[None]:
    """The libraries' objects last for ever. Looking for garbage in them slows start and exit, and pauses replies."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def _wait_for(work: Coroutine[None, None, None]) -> None:
    import asyncio  # Too slow to import for --help.

    asyncio.run(work)


def _public(url: str | None) -> str | None:
    if url and not url.startswith("https://"):
        raise SetupError("--url must start with https://, because Slack sends events nowhere else.")
    return url
