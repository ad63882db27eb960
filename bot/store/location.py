"""Where the store is."""

from pathlib import Path

from platformdirs import user_data_path

from bot.problems import SetupError
from bot.settings import Addresses

Location = Path | str
"""A SQLite file, or a PostgreSQL address."""


def locate(settings: Addresses, bot_user: str | None) -> Location:
    """Without the bot's user id, the default store is found only if there is just one."""
    if settings.database_url:
        url = settings.database_url.get_secret_value()
        return Path(url.removeprefix("sqlite:///")).expanduser().resolve() if url.startswith("sqlite") else url
    if settings.dyno:
        raise SetupError(
            "This host wipes its disk at each restart (DYNO is set), which would lose open approvals and the "
            "audit trail. Add a PostgreSQL database and set DATABASE_URL to its address."
        )
    folder = user_data_path("mobilerun-slack", appauthor=False)
    if bot_user:
        return folder / f"{bot_user}.db"
    found = sorted(folder.glob("*.db"))
    if len(found) != 1:
        choices = "".join(f"\n    DATABASE_URL=sqlite:///{path}" for path in found)
        raise SetupError(f"There are {len(found)} stores in {folder}. Set DATABASE_URL to the one you mean.{choices}")
    return found[0]
