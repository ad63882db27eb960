"""What an operator runs or sets up: backups, `doctor --live` and a proxy."""

import pytest

from bot.store import backup
from tests.bench.cost import timed
from tests.bench.growth import at_two_sizes
from tests.bench.phones import add_phones
from tests.bench.rig import rig
from tests.support.bulk import add_sessions
from tests.support.company_network import CompanyNetwork
from tests.support.launch import launcher
from tests.support.live import play_along
from tests.support.process import command


async def _run(bench, *arguments):
    status, out, err = await command(*arguments, cwd=bench.bot.log.parent, settings=bench.bot.settings)
    assert status == 0, out + err
    return out


@at_two_sizes(10_000, "finished tasks")
async def backups(tasks):
    async with rig() as bench:
        await bench.stop_with_finished_tasks(tasks)
        copy, times_ms = bench.store.with_name("copy.db"), {}
        times_ms["mark-restored"] = await timed(_run(bench, "mark-restored"))
        assert backup.is_a_backup(bench.store)
        times_ms["the first start after it"] = await timed(bench.bot.start())
        assert not backup.is_a_backup(bench.store)
        times_ms["backup"] = await timed(_run(bench, "backup", copy))
        await bench.bot.kill()
        bench.store.unlink()
        times_ms["restore"] = await timed(_run(bench, "restore", copy))
        with bench.opened_store() as store:
            assert store.execute("SELECT count(*) FROM tasks").fetchone() == (tasks + 1,)
    return times_ms


@at_two_sizes(5000, "sessions")
async def live_doctor(sessions):
    """Only the lists of sessions and of phones can grow. Every other step makes its own input."""
    async with rig() as bench:
        await bench.bot.kill()
        play_along(bench.assistant)
        add_sessions(bench.assistant, sessions)
        add_phones(bench.assistant, phones := sessions // 20)

        async def examine():
            report = await _run(bench, "doctor", "--live")
            assert f"{phones} listed" in report, report
            assert "not checked" not in report, report

        return {"doctor --live, with a phone for each 20 sessions": await timed(examine())}


async def _cpu_ms_for_turns(turns, *, proxied):
    """The bot reaches loopback directly, so only the stand-ins' addresses decide the route."""
    hosts = ["slack.test", "api.mobilerun.test", "storage.test"] if proxied else ["127.0.0.1"] * 3
    with pytest.MonkeyPatch.context() as patch:
        async with rig(launcher(lift=1000)) as bench, CompanyNetwork(bench.store.parent, patch) as company:
            await bench.bot.kill()
            workspace, assistant, member = bench.slack.workspace, bench.assistant, bench.team.member
            bench.slack.rates.share = 1000
            workspace.url = await company.behind_tls(hosts[0], workspace.url)
            assistant.url = await company.behind_tls(hosts[1], assistant.url)
            assistant.files.storage_url = await company.behind_tls(hosts[2], assistant.files.storage_url)
            bench.bot.settings |= {
                "SLACK_API_URL": f"{workspace.url}/api/",
                "MOBILERUN_BASE_URL": f"{assistant.url}/v1",
                "SSL_CERT_FILE": str(company.authority),
                "https_proxy": await company.proxy(),
                "no_proxy": "127.0.0.1",
            }
            await bench.bot.start()
            await (await member.mention("warm up")).ends()
            before = bench.cpu_s
            for _ in range(turns):
                await (await member.mention("look", files=[member.attach("scan.bin", bytes(2**20))])).ends()
            cpu_ms = (bench.cpu_s - before) * 1000
            assert [len(file.content) for file in assistant.files.stored.values()] == [2**20] * turns
            assert company.proxied == (set(hosts) if proxied else set())
            return cpu_ms


@at_two_sizes(10, "turns with 1 MB attached")
async def proxy(turns):
    return {
        "CPU through a proxy": await _cpu_ms_for_turns(turns, proxied=True),
        "CPU with no proxy": await _cpu_ms_for_turns(turns, proxied=False),
    }


ALL = [backups, live_doctor, proxy]
