import asyncio
import os
import ssl
from contextlib import asynccontextmanager

import certifi
import httpx
import pytest
import structlog
from yarl import URL

from bot import app, network
from bot.cli import doctor, run
from bot.cli.demo import GivenSettings
from bot.network import certificates, failures, proxies
from bot.problems import SetupError
from bot.sandbox.assistant.script import emit
from bot.settings import Addresses, Settings
from tests.support.company_network import CompanyNetwork
from tests.support.conversation import hold_a_whole_conversation
from tests.support.process import command, free_port
from tests.support.slack_client import until
from tests.support.time_travel import VirtualTime

HOSTS = {"slack.test", "api.mobilerun.test", "storage.test"}


@pytest.fixture(autouse=True)
def variables(monkeypatch, tmp_path):
    """An environment of the test's own, since loading .env writes to it."""
    monkeypatch.chdir(tmp_path)
    before, ours = (
        dict(os.environ),
        {*proxies.VARIABLES, *certificates.VARIABLES, *map(str.upper, Settings.model_fields)},
    )
    for name in [name for name in before if name.upper() in ours]:
        del os.environ[name]
    yield os.environ
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
async def now(monkeypatch):
    return VirtualTime(monkeypatch).now


@pytest.fixture
def logs(monkeypatch):
    monkeypatch.setattr("bot.logs.configure", lambda **_: None)
    failures._logged_lately.clear()
    with structlog.testing.capture_logs() as entries:
        yield entries


@pytest.fixture
async def company(sandbox, slack, assistant, tmp_path, monkeypatch):
    async with CompanyNetwork(tmp_path, monkeypatch) as company:
        company.plain = sandbox.settings()
        slack.workspace.url = await company.behind_tls("slack.test", slack.workspace.url)
        assistant.url = await company.behind_tls("api.mobilerun.test", assistant.url)
        assistant.files.storage_url = await company.behind_tls("storage.test", assistant.files.storage_url)
        yield company


def write_env(folder, settings):
    settings = settings | {"DATABASE_URL": f"sqlite:///{folder}/bot.db"}
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))


@asynccontextmanager
async def running(slack, settings):
    async with app.running(settings):
        await until(lambda: slack.delivery.sockets)
        yield


@pytest.mark.parametrize(
    ("variable", "scheme", "exempt", "direct"),
    [
        ("HTTPS_PROXY", "http", "", set()),
        ("all_proxy", "https", "mobilerun.test", {"api.mobilerun.test"}),
        ("https_proxy", "http", "other.test, .slack.test", {"slack.test"}),
    ],
)
async def test_all_traffic_follows_the_proxy_and_the_certificate_in_dot_env(
    company, sandbox, slack, assistant, team, tmp_path, variables, logs, variable, scheme, exempt, direct
):
    (tmp_path / "netrc").write_text("default login someone password else")
    variables["NETRC"] = str(tmp_path / "netrc")
    chosen = {variable: await company.proxy(scheme), "no_proxy": exempt, "SSL_CERT_FILE": company.authority}
    write_env(tmp_path, sandbox.settings() | chosen)
    async with running(slack, Settings.load()):
        await hold_a_whole_conversation(team, assistant)
        await team.member.command("help")
        await team.member.private_note()
        receipt = {"url": assistant.files.add("receipt.txt", b"paid"), "mediaType": "text/plain"}
        assistant.will(emit({"type": "file", **receipt}, in_history=True))
        thread = await team.member.mention("pay this", files=[team.member.attach("bill.txt", b"owed")])
        await thread.ends()
        await until(lambda: b"paid" in slack.workspace.files.values())
    assert b"owed" in [file.content for file in assistant.files.stored.values()]
    assert (company.direct, company.proxied, slack.calls["response_url"] > 0) == (direct, HOSTS - direct, True)


async def test_a_plain_address_goes_through_http_proxy_with_its_credentials(company, variables):
    variables["HTTP_PROXY"] = await company.proxy()
    address = URL(company.plain["SLACK_API_URL"]) / "nothing/here"
    async with network.session() as session, session.get(address.with_host("one.test")) as response:
        assert response.status == 404
    async with httpx.AsyncClient(transport=network.transport(httpx.Limits())) as client:
        assert (await client.get(str(address.with_host("two.test")))).status_code == 404
    assert (company.direct, company.proxied) == (set(), {"one.test", "two.test"})


@pytest.mark.parametrize(
    ("fault", "fix"),
    [("certificate", "set SSL_CERT_FILE"), ("password", "password in HTTPS_PROXY"), ("port", "Check HTTPS_PROXY")],
)
async def test_doctor_the_start_and_the_log_name_the_variable_to_fix(
    company, sandbox, tmp_path, capsys, logs, fault, fix
):
    proxy = {
        "certificate": await company.proxy(),
        "password": await company.proxy(password="hush"),
        "port": f"bot:hush@127.0.0.1:{free_port()}",
    }
    write_env(tmp_path, sandbox.settings() | {"HTTPS_PROXY": proxy[fault]})
    assert not await doctor.examine(live=False)
    report = capsys.readouterr().out
    assert [line.split(":")[0] for line in report.splitlines() if fix in line] == [
        "FAIL  Bot token",
        "FAIL  App token",
        "FAIL  Mobilerun key",
    ]
    assert "Slack through the proxy in HTTPS_PROXY" in report
    with pytest.raises(SetupError, match=fix):
        await run._serve(Settings.load())
    assert [entry["host"] for entry in logs if fix in entry.get("reason", "")] == ["slack.test", "api.mobilerun.test"]
    assert "hush" not in report + str(logs)


async def test_an_untrusted_mobilerun_is_logged_at_the_start_and_the_bot_stays_up(
    company, sandbox, slack, tmp_path, logs
):
    slack.workspace.url = company.plain["SLACK_API_URL"].removesuffix("/api/")
    write_env(tmp_path, sandbox.settings())
    serving = asyncio.create_task(run._serve(Settings.load()))
    await until(lambda: slack.delivery.sockets and "SSL_CERT_FILE" in str(logs))
    assert serving.cancel()
    await asyncio.wait([serving])


@pytest.mark.parametrize("proxy", ["socks5://127.0.0.1:1", "http://127.0.0.1:1", "http://bot:a/b@127.0.0.1:1"])
async def test_this_machine_is_reached_directly_whatever_is_set(sandbox, slack, team, tmp_path, variables, logs, proxy):
    variables |= dict.fromkeys(("HTTP_PROXY", "https_proxy", "ALL_PROXY"), proxy)
    async with running(slack, GivenSettings.of(sandbox.settings() | {"DATABASE_URL": f"sqlite:///{tmp_path}/bot.db"})):
        await (await team.member.mention("go")).ends()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"HTTPS_PROXY": "upper.test:1", "https_proxy": "lower.test:1"}, "http://lower.test:1"),
        ({"HTTPS_PROXY": "http://good.test:1/", "https_proxy": "", "ALL_PROXY": "socks5://x"}, "http://good.test:1"),
        ({"HTTP_PROXY": "plain.test:1"}, None),
        ({"ALL_PROXY": "socks5://x", "NO_PROXY": "*"}, None),
        ({"ALL_PROXY": "all.test:1", "NO_PROXY": "a.test *.slack.test"}, None),
        ({"ALL_PROXY": "all.test:1", "NO_PROXY": "FILES.slack.test:443"}, None),
        ({"ALL_PROXY": "all.test:1", "NO_PROXY": "lack.test,slack.test:80,10.0.0.0/8"}, "http://all.test:1"),
    ],
)
def test_the_variables_are_read_as_other_tools_read_them(variables, given, expected):
    variables |= given
    for scheme in ("https", "wss"):
        proxy = proxies.proxy_for(URL(f"{scheme}://files.slack.test/x"))
        assert (proxy and str(proxy.url)) == expected


def test_the_environment_wins_over_dot_env_in_either_case(variables, tmp_path):
    variables["HTTPS_PROXY"] = "environment.test:1"
    write_env(tmp_path, {"https_proxy": "file.test:1"})
    assert proxies.proxy_for(URL(Addresses.load().slack_api_url)).url.host == "environment.test"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"ALL_PROXY": "socks5://bot:hush@proxy.test:1080"}, "ALL_PROXY names a SOCKS proxy"),
        ({"HTTPS_PROXY": "ftp://bot:hush@proxy.test"}, "HTTPS_PROXY should be http://"),
        ({"HTTPS_PROXY": "http://bot:hush/1@proxy.test"}, "percent-encoded"),
        ({"HTTPS_PROXY": "http://hush:1/2@proxy.test"}, "percent-encoded"),
        ({"SSL_CERT_FILE": "missing.pem"}, "SSL_CERT_FILE .* can't be read"),
        ({"SSL_CERT_FILE": ".env"}, "SSL_CERT_FILE .* PEM"),
        ({"SSL_CERT_DIR": "missing"}, "SSL_CERT_DIR .* not a folder"),
    ],
)
def test_what_cannot_work_is_refused_once_with_its_cause(tmp_path, line, cause):
    write_env(tmp_path, line)
    with pytest.raises(SetupError, match=cause) as raised:
        Addresses.load()
    assert (len(raised.value.problems), "hush" in str(raised.value)) == (1, False)


async def test_set_up_names_a_socks_proxy_before_it_asks_for_anything(tmp_path):
    status, out, err = await command("setup", cwd=tmp_path, settings={"all_proxy": "socks5://bot:hush@127.0.0.1:1"})
    assert (status, out, "SOCKS" in err, "hush" in err, "Traceback" in err) == (2, "", True, False, False)


async def test_a_folder_of_certificates_is_trusted_by_both_libraries(company, slack, tmp_path, variables):
    # OpenSSL finds a certificate by the hash of its subject, which is fixed for this authority.
    company.authority.rename(tmp_path / "e461744d.0")
    variables["SSL_CERT_DIR"] = str(tmp_path)
    async with network.session() as session, session.get(slack.workspace.url) as response:
        assert response.status == 404
    async with httpx.AsyncClient(transport=network.transport(httpx.Limits())) as client:
        assert (await client.get(slack.workspace.url)).status_code == 404


async def test_a_company_certificate_is_trusted_beside_the_public_ones(company, variables):
    variables["SSL_CERT_FILE"] = str(company.authority)
    public = ssl.create_default_context(cafile=certifi.where()).get_ca_certs(binary_form=True)
    assert set(certificates.context().get_ca_certs(binary_form=True)) > set(public)
