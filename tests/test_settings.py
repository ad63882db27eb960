import os
import re

import pytest
from pydantic import SecretStr

from bot.problems import SetupError
from bot.settings import Settings
from bot.store.location import locate
from tests.support.process import ROOT

CLEAN = """SLACK_BOT_TOKEN=xoxb-123456
SLACK_APP_TOKEN=xapp-123456
MOBILERUN_API_KEY=dr_sk_123456
APPROVERS=U0AAAAAA1,S0BBBBBB2
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.lower() in Settings.model_fields]:
        monkeypatch.delenv(name)

    def load(text, encoding="utf-8"):
        (tmp_path / ".env").write_bytes(text.encode(encoding))
        return Settings.load()

    return load


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        re.sub(r"(?m)^(\w+)=(.*)", r'export \1 = "\2 "  # note', CLEAN),
        re.sub(r"=(.*)", "=“\\1”\xa0", CLEAN),
        CLEAN.replace("U0AAAAAA1,S0BBBBBB2", "<@u0aaaaaa1|Some One>; <!subteam^S0BBBBBB2|@finance>, U0AAAAAA1,"),
        CLEAN.lower()
        + 'PORT=\nALLOWED_USERS="" # anyone\nOTHER_PROGRAM=1\nREPLY_MODE=Auto\nREMIND_AFTER=10 minutes, 1 hour, 1 day',
    ],
)
def test_settings_as_people_save_them_read_like_clean_ones(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("APPROVERS=", "APPROVERS is not set"),
        ("ALLOWED_APPS=USLACKBOT", "can't list Slackbot"),
        ("ALLOWED_APPS=Jenkins", "not a bot id or an app id"),
        ("APPROVERS=,", "APPROVERS names nobody"),
        ("APPROVERS=@samantha", r"entry 1 \(@samantha\) is not a user id"),
        ("ALLOWED_CHANNELS=general", "not a channel id"),
        ("ALLOWED_USERS=,", "names nothing"),
        ("SLACK_APP_TOKEN=", "SLACK_SIGNING_SECRET"),
        ("REMIND_AFTER=10", "such as 10m"),
        ("PORT=http", "PORT"),
        *((f"MONTHLY_BUDGET={typed}", "amount in US dollars") for typed in ("50,00", "1.000", "€50", "-5", "5k")),
        ("MONTHLY_BUDGET=$0.00", "is zero"),
        ("MONTHLY_BUDGET=${NOT_SET}", "leaves MONTHLY_BUDGET empty"),
        ("DATABASE_URL=mysql://user:hush@host/db", "DATABASE_URL should be"),
        ('ALLOWED_USERS="U0AAAAAA1', "line 5"),
        ("ALLOWED_USERS: U0AAAAAA1", "line 5"),
        ("ALLOWED_CHANNELS= #C0PAYMENT1", "leaves ALLOWED_CHANNELS empty"),
        ("POLICY_FILE=policy.toml\nPOLICY_FILE=", "leaves POLICY_FILE empty"),
        ("ALLOWED_USERS=${NOT_SET}", "leaves ALLOWED_USERS empty"),
        ("POLICY=policy.toml", "Did you mean POLICY_FILE"),
        ("ALLOWED_USER=U0AAAAAA1", "ALLOWED_USERS"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(load, change, cause):
    with pytest.raises(SetupError, match=cause) as raised:
        load(CLEAN + change)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    "line",
    [
        "DATABASE_URL=sqlite:////data/bot.db # the store",
        "DATABASE_URL=postgresql://user:hush@host/db  # ask it@example.com",
        "APPROVERS=U0AAAAAA1 #U0LEFTUS2",
        'SLACK_BOT_TOKEN="xoxb-hush-hush" # production',
        "ALLOWED_CHANNELS=#C0PAYMENT1\t# C0RETIRED1",
        "MOBILERUN_AGENT= # none",
        "PORT=3000 # default",
        "NO_PROXY=example.com # not slack.com",
    ],
)
def test_a_comment_that_an_env_file_left_in_a_variable_is_the_one_problem_named(load, monkeypatch, line):
    name, _, value = line.partition("=")
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError) as raised:
        load(CLEAN)
    [problem] = raised.value.problems
    assert problem.startswith(f"{name} ends in a # comment") and "hush" not in problem


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("DATABASE_URL", "postgresql://user:a#b #c@host/db", SecretStr("postgresql://user:a#b #c@host/db")),
        ("ALLOWED_CHANNELS", "#C0PAYMENT1, #C0SUPPORT1 <#C0DEVICES1|qa>", ("C0PAYMENT1", "C0SUPPORT1", "C0DEVICES1")),
        ("APPROVERS", "<!subteam^S0BBBBBB2|Shift #2>", ("S0BBBBBB2",)),
        ("MOBILERUN_AGENT", '"Tester #2"', "Tester #2"),
    ],
)
def test_a_hash_that_belongs_to_a_variable_stays(load, monkeypatch, name, value, read):
    monkeypatch.setenv(name, value)
    assert getattr(load(CLEAN), name.lower()) == read


def test_a_file_that_is_not_utf8_is_refused_with_its_cause(load):
    with pytest.raises(SetupError, match="not UTF-8"):
        load(CLEAN, "utf-16")


def test_a_host_that_wipes_its_disk_refuses_the_default_store(load):
    with pytest.raises(SetupError, match="set DATABASE_URL"):
        locate(load(CLEAN + "DYNO=web.1"), "U1")
    assert locate(load(CLEAN), "U1").name == "U1.db"


@pytest.mark.parametrize("file", [".env.example", "docs/settings.md"])
def test_every_setting_is_documented(file):
    text = (ROOT / file).read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if name.upper() not in text and name != "dyno"] == []


def test_operators_are_the_approvers_unless_others_are_named(load):
    assert load(CLEAN).operators == ("U0AAAAAA1", "S0BBBBBB2")
    assert load(CLEAN + "OPERATORS=<@u0cccccc3|Some One>").operators == ("U0CCCCCC3",)
    with pytest.raises(SetupError, match="OPERATORS names nobody"):
        load(CLEAN + "OPERATORS=,")


def test_a_budget_is_read_as_people_type_it(load):
    typed = {"$50": 50, "50.00": 50, "1,000": 1000, "50 USD": 50, "US$ 1,249.5": 1249.5, "50$": 50, "0.50": 0.5}
    assert {text: load(f"{CLEAN}MONTHLY_BUDGET={text}").monthly_budget for text in typed} == typed
