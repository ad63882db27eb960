"""`demo`: the real bot, between two stand-ins and behind one page."""

import asyncio
from functools import partial
from tempfile import TemporaryDirectory

from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from bot import app, logs, manifest
from bot.cli.demo_bot import KillableBot
from bot.cli.run import until_signalled
from bot.problems import SetupError
from bot.sandbox import serving
from bot.sandbox.demo.page import Page
from bot.sandbox.demo.phone import Phones
from bot.sandbox.demo.scripts import Scripts
from bot.settings import Settings


class GivenSettings(Settings):
    """Ignores the environment and `.env`, so that a real token or store is never picked up."""

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, _settings: type[BaseSettings], /, init_settings: PydanticBaseSettingsSource, **_others: object
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)

    @classmethod
    def of(cls, variables: dict[str, str]) -> Settings:
        return cls(**{name.lower(): value for name, value in variables.items()})  # type: ignore[arg-type]


def demo(port: int) -> None:
    logs.configure(quiet=True)
    with TemporaryDirectory() as folder:
        try:
            until_signalled(_serve(port, folder))
        except OSError as error:
            raise SetupError(
                f"Can't listen on port {port} ({error.strerror}). Leave out --port to get a free one."
            ) from None


async def _serve(port: int, folder: str) -> None:
    async with serving.sandbox(manifest.load()) as sandbox:
        sandbox.assistant.improvise = Scripts(Phones(sandbox.assistant.devices)).improvise
        bot = KillableBot(partial(_run_bot, sandbox.settings() | {"DATABASE_URL": f"sqlite:///{folder}/demo.db"}))
        async with serving.serve(Page(sandbox.slack, bot.kill).routes(), port) as url:
            print(
                f"Open {url} in a browser. The assistant is scripted, and nothing leaves this machine. Ctrl-C ends it.",
                flush=True,
            )
            await bot.keep_running()


def _run_bot(variables: dict[str, str]) -> None:
    async def serve() -> None:
        async with app.running(GivenSettings.of(variables)) as bot:
            await bot.until_it_fails()

    logs.configure(quiet=True)
    asyncio.run(serve())
