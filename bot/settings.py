"""Every setting, read from the environment or `.env`. docs/settings.md describes them."""

import os
import re
from collections.abc import Iterator
from decimal import Decimal
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import Field, SecretStr, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from yarl import URL

from bot import ids
from bot.network import certificates, proxies
from bot.problems import SetupError

ENV_FILE = Path(".env")
PADDING = " \t\r\n\xa0\u200b\"'“”‘’"
SOURCES = {
    "SLACK_BOT_TOKEN": "api.slack.com/apps > your app > OAuth & Permissions > Bot User OAuth Token",
    "SLACK_APP_TOKEN": "api.slack.com/apps > your app > Basic Information > App-Level Tokens, "
    "with the scope connections:write",
    "SLACK_SIGNING_SECRET": "api.slack.com/apps > your app > Basic Information > Signing Secret",
    "MOBILERUN_API_KEY": "the API keys page of your Mobilerun dashboard",
    "APPROVERS": "each approver's Slack profile > ⋮ > Copy member ID",
}
_PREFIXES = {"SLACK_BOT_TOKEN": "xoxb-", "SLACK_APP_TOKEN": "xapp-", "MOBILERUN_API_KEY": "dr_sk_"}
_RESTRICTIONS = ("ALLOWED_USERS", "ALLOWED_CHANNELS", "OPERATORS", "POLICY_FILE", "MONTHLY_BUDGET")
_NETWORK_VARIABLES = (*proxies.VARIABLES, *certificates.VARIABLES)
_HAS_A_COMMENT = (
    "ends in a # comment, which the env files of Docker and systemd keep as part of the value. "
    "Move the comment to a line of its own."
)
# Where a # is no comment: within quotes, in an address's password, and in a pasted mention.
_MAY_HOLD_A_HASH = re.compile(r"""^\s*("[^"]*"|'[^']*'|\w+://[^/@]*@)|<[@#!][^>]*>""")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(\d+)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\b")
_DOLLARS = re.compile(
    r"(?:usd|us)?\s*\$?\s*((?:[1-9]\d{0,2}(?:,\d{3}){1,2}|\d{1,9})(?:\.\d\d?)?)\s*(?:usd|(?:us ?)?(?:\$|dollars?))?"
)

Ids = Annotated[tuple[str, ...], NoDecode]


def check_secret(name: str, value: str) -> None:
    """Raise ValueError, without quoting the value, unless it has the form of that secret."""
    for other, prefix in _PREFIXES.items():
        if other != name and value.startswith(prefix):
            raise ValueError(f"holds the value that belongs in {other}")
    if not value.startswith(_PREFIXES.get(name, "")):
        raise ValueError(f"should start with {_PREFIXES[name]}")
    if not re.fullmatch(r"[\w.+/=-]{10,}", value, re.ASCII):
        raise ValueError("is cut short, or holds a space or another stray character")


class Addresses(BaseSettings):
    """Where the store and the services are. `audit` and `setup` need this much, and no token."""

    model_config = SettingsConfigDict(
        env_file=ENV_FILE, env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore"
    )

    database_url: SecretStr | None = None
    dyno: str | None = None
    slack_api_url: str = "https://slack.com/api/"
    mobilerun_base_url: str = "https://api.mobilerun.ai/v1/"

    @classmethod
    def load(cls) -> Self:
        problems: list[str] = []
        try:
            problems += _lines_that_would_be_ignored()
            _export_network_variables()
            problems += certificates.problems()
            settings = cls()
            problems += settings._unusable_proxies()
        except UnicodeError:
            raise SetupError(f"{ENV_FILE} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
        except OSError as error:
            raise SetupError(f"{ENV_FILE} can't be read: {error.strerror}.") from None
        except ValidationError as invalid:
            problems += map(_describe, invalid.errors())
        commented = _variables_with_a_comment([*map(str.upper, cls.model_fields), *_NETWORK_VARIABLES])
        problems = [problem for problem in problems if not problem.startswith(commented)]
        if problems or commented:
            raise SetupError(*(f"{name} {_HAS_A_COMMENT}" for name in commented), *problems)
        return settings

    def _unusable_proxies(self) -> set[str]:
        """Only one that would be used: ALL_PROXY is often a SOCKS address beside a good HTTPS_PROXY."""
        problems = set()
        for address in (self.slack_api_url, self.mobilerun_base_url):
            try:
                proxies.proxy_for(URL(address))
            except proxies.UnusableProxy as error:
                problems.add(f"{error}.")
        return problems

    @model_validator(mode="before")
    @classmethod
    def _trim(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Hosts' dashboards and word processors leave quotes and spaces around pasted values."""
        trimmed = {key: raw.strip(PADDING) if isinstance(raw, str) else raw for key, raw in values.items()}
        return {key: value for key, value in trimmed.items() if value != ""}

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"sqlite:///.|postgres(ql)?://", url.get_secret_value()):
            raise ValueError("should be sqlite:///path/to/file or postgresql://user:password@host/database")
        if url and ":memory:" in url.get_secret_value():
            raise ValueError("names a store in memory, which would lose open approvals at each restart")
        return url

    @field_validator("slack_api_url", "mobilerun_base_url")
    @classmethod
    def _base_address(cls, url: str) -> str:
        if URL(url).scheme not in ("http", "https") or not URL(url).host:
            raise ValueError("should be an address that starts with https://")
        return url.rstrip("/") + "/"


class Settings(Addresses):
    slack_bot_token: SecretStr
    slack_signing_secret: SecretStr | None = None
    slack_app_token: SecretStr | None = None
    mobilerun_api_key: SecretStr
    approvers: Ids
    operators: Ids = ()
    """APPROVERS, unless it is set."""
    allowed_users: Ids = ()
    allowed_channels: Ids = ()
    allowed_apps: Ids = ()
    monthly_budget: Decimal | None = None
    policy_file: Path | None = None
    remind_after: Annotated[tuple[int, ...], NoDecode] = (600, 3600, 86400)
    reply_mode: Literal["auto", "edits"] = "auto"
    mobilerun_agent: str | None = None
    host: str | None = None
    port: int = Field(default=3000, ge=0, le=65535)
    metrics_port: int | None = Field(default=None, ge=1, le=65535)

    @property
    def listen_on(self) -> str:
        """In Socket Mode nothing outside the machine needs to reach the bot."""
        return self.host or ("127.0.0.1" if self.slack_app_token else "0.0.0.0")

    @field_validator("slack_bot_token", "slack_signing_secret", "slack_app_token", "mobilerun_api_key")
    @classmethod
    def _well_formed(cls, secret: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        name = str(info.field_name).upper()
        if secret:
            check_secret(name, secret.get_secret_value())
        elif name == "SLACK_APP_TOKEN" and info.data.get("slack_signing_secret", "invalid") is None:
            raise ValueError("is not set (for HTTP instead of Socket Mode, set SLACK_SIGNING_SECRET)")
        return secret

    @field_validator("approvers", mode="before")
    @classmethod
    def _approvers(cls, pasted: object) -> tuple[str, ...]:
        if approvers := ids.people(pasted):
            return approvers
        raise ValueError("names nobody")

    @field_validator("operators", mode="before")
    @classmethod
    def _operators(cls, pasted: object, info: ValidationInfo) -> tuple[str, ...]:
        if pasted and not ids.people(pasted):
            raise ValueError("names nobody; remove it to use APPROVERS")
        return ids.people(pasted) if pasted else info.data.get("approvers", ())

    @field_validator("allowed_users", "allowed_channels", mode="before")
    @classmethod
    def _allowed(cls, pasted: object, info: ValidationInfo) -> tuple[str, ...]:
        users = info.field_name == "allowed_users"
        allowed = ids.people(pasted, also=[ids.EVERY_MEMBER]) if users else ids.channels(pasted)
        if pasted and not allowed:
            raise ValueError("names nothing; remove it to set no limit")
        return allowed

    @field_validator("allowed_apps", mode="before")
    @classmethod
    def _apps(cls, pasted: object) -> tuple[str, ...]:
        return ids.apps(pasted or "")

    @field_validator("remind_after", mode="before")
    @classmethod
    def _intervals(cls, pasted: object) -> object:
        if not isinstance(pasted, str):
            return pasted
        seconds = [int(count) * _UNIT_SECONDS[unit[0]] for count, unit in _DURATION.findall(pasted.lower())]
        if not seconds or 0 in seconds or _DURATION.sub("", pasted.lower()).strip(" ,;"):
            raise ValueError("should be a list of intervals, such as 10m, 1h, 1d")
        return seconds

    @field_validator("monthly_budget", mode="before")
    @classmethod
    def _dollars(cls, pasted: object) -> Decimal | None:
        """A comma only marks thousands. "50,00" and "1.000" are refused, since a guess could be far out."""
        if pasted is None:
            return None
        if not (amount := _DOLLARS.fullmatch(str(pasted).lower())):
            raise ValueError("should be an amount in US dollars, such as 50, $49.50 or 1,000")
        if not (usd := Decimal(amount[1].replace(",", ""))):
            raise ValueError("is zero, which would hold every request; remove it to set no limit")
        return usd

    @field_validator("reply_mode", mode="before")
    @classmethod
    def _any_case(cls, mode: str) -> str:
        return mode.lower()


def _export_network_variables() -> None:
    """Proxies and certificates are read from the environment, by OpenSSL too. As for any setting, it wins over .env."""
    already_set = {name.upper() for name, value in os.environ.items() if value.strip()}
    for name, value in dotenv_values(ENV_FILE, encoding="utf-8-sig").items():
        if name.upper() in {*_NETWORK_VARIABLES} - already_set and value:
            os.environ[name.upper()] = value.strip(PADDING)


def _variables_with_a_comment(names: list[str]) -> tuple[str, ...]:
    """Taken as a value, a comment would name another SQLite file, or keep an approver who was commented out."""

    def has_one(name: str, value: str) -> bool:
        comment = r"(^|\s)#(?!\w)" if name == "ALLOWED_CHANNELS" else r"(^|\s)#"  # People write channels as #C0123.
        return bool(re.search(comment, _MAY_HOLD_A_HASH.sub("x", value)))

    values = {name.upper(): value for name, value in os.environ.items()}
    return tuple(name for name in names if has_one(name, values.get(name, "")))


def _lines_that_would_be_ignored() -> Iterator[str]:
    """A limit such as ALLOWED_USERS that is silently dropped would leave the bot open to everyone."""
    if not ENV_FILE.is_file():
        return
    known = [*map(str.upper, Settings.model_fields), *_NETWORK_VARIABLES]
    final = {name.upper(): value for name, value in dotenv_values(ENV_FILE, encoding="utf-8-sig").items()}
    for line in parse_stream(StringIO(ENV_FILE.read_text(encoding="utf-8-sig"))):
        text, name = line.original.string, (line.key or "").upper()
        number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
        if line.error or (name and line.value is None):
            yield f"{ENV_FILE} line {number} is not of the form NAME=value, or has an unclosed quote."
        elif name in _RESTRICTIONS and not final.get(name) and re.search(r"=\s*(#\w|[^\s#\"']|[\"'][^\"'])", text):
            yield f"{ENV_FILE} line {number} leaves {name} empty. Look for a #, an unset ${{…}} or a later line."
        elif name not in known and (
            close := get_close_matches(name, known, 1, 0.5 if name.startswith(("ALLOWED_", "POLICY")) else 0.92)
        ):
            yield f"{ENV_FILE} line {number} sets {name}, which is not a setting. Did you mean {close[0]}?"


def _describe(error: Any) -> str:
    name = str(error["loc"][0]).upper()
    if error["type"] == "missing":
        problem = f"{name} is not set."
    elif error["type"] == "value_error":
        problem = f"{name} {error['ctx']['error']}."
    else:
        problem = f"{name}: {error['msg']}."
    return f"{problem} Get it from {SOURCES[name]}." if name in SOURCES else problem
