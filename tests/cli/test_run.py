import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bot.sandbox.assistant.script import Gate, say
from tests.support.conversation import hold_a_whole_conversation
from tests.support.process import ROOT, BotProcess, command, free_port, get
from tests.support.slack_client import until

TOOLS = Path(sys.executable).parent
DEMO_FILES = "bot/sandbox/demo/static"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.*")}


async def test_every_problem_is_listed_at_once_with_its_source_and_no_secret(tmp_path):
    swapped = {"SLACK_BOT_TOKEN": "xapp-1-hush-hush", "SLACK_APP_TOKEN": "xoxb-hush-hush"}
    status, out, err = await command("run", cwd=tmp_path, settings=swapped)
    problems = err.splitlines()[1:]
    assert [line.split()[1] for line in problems] == [*swapped, "MOBILERUN_API_KEY", "APPROVERS"]
    assert all("Get it from" in line for line in problems)
    assert (status, out, "hush" in err) == (2, "", False)


async def test_tokens_that_slack_refuses_end_the_start(sandbox, tmp_path):
    revoked = {"SLACK_BOT_TOKEN": "xoxb-hush-hush", "SLACK_APP_TOKEN": "xapp-hush-hush"}
    status, _, err = await command("run", cwd=tmp_path, settings=sandbox.settings() | revoked)
    assert (status, err.count("Slack refused"), "hush" in err, "Traceback" in err) == (2, 2, False, False)


async def test_a_second_process_waits_and_takes_over_the_reply_after_sigterm(sandbox, team, assistant, tmp_path):
    metrics_port = free_port()
    settings = sandbox.settings() | {"METRICS_PORT": str(metrics_port)}
    assistant.will(say("One", gate := Gate(), " two."))
    async with BotProcess(settings, tmp_path) as first:
        thread = await team.member.mention("count")
        await thread.shows("One")
        second = BotProcess(settings, tmp_path)
        await second.start(wait=False)
        try:
            await until(lambda: "waiting for it to end" in second.log.read_text())
            first.process.terminate()
            assert await asyncio.wait_for(first.process.wait(), 5) == 0
            gate.open()
            await thread.ends()
            _, metrics = await get(f"http://127.0.0.1:{metrics_port}/metrics")
        finally:
            await second.kill()
    assert (thread.reply, assistant.calls["abort"]) == (["One two."], 0)
    assert 'mobilerun_slack_turns_total{outcome="completed"} 1.0' in metrics
    assert all(
        name in metrics for name in ("text_lag", "open_cards 0", "oldest_card_age", "queue_depth", "budget_used")
    )
    logged = [json.loads(line) for bot in (first, second) for line in bot.log.read_text().splitlines()]
    ended = next(line for line in logged if line["event"] == "a turn ended")
    assert (ended["thread"], ended["session"]) == (f"{thread.channel}:{thread.ts}", *assistant.sessions)


async def test_the_procfile_runs_under_honcho(sandbox, team, tmp_path):
    settings = sandbox.settings() | {"PATH": f"{TOOLS}:/usr/bin:/bin"}
    async with BotProcess(settings, tmp_path, (TOOLS / "honcho", "-f", ROOT / "Procfile", "start")) as bot:
        try:
            await (await team.member.mention("go")).ends()
        finally:
            bot.process.terminate()  # honcho's child is in a process group of its own.
            await bot.process.wait()


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Shared, so that the libraries are installed and compiled once."""
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([TOOLS / "uv", "venv", "--quiet", "--python", sys.executable, folder], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_installed_copy_holds_a_whole_conversation(sandbox, team, slack, assistant, tmp_path, venv, source):
    def run(*arguments):
        return subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    checkout, uv = tmp_path / "checkout", TOOLS / "uv"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".venv", ".git", "*cache*", "tests", ".env"))
    if source == "wheel":
        run(uv, "build", "--out-dir", "dist", checkout)
        [package] = (tmp_path / "dist").glob("*.whl")
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All"],
        ):
            run("git", "-C", checkout, *step)
        package = f"git+{checkout.as_uri()}"
    run(uv, "pip", "uninstall", "--python", venv, "mobilerun-slack")
    run(uv, "pip", "install", "--python", venv, "--constraints", ROOT / "requirements.txt", package)
    shutil.rmtree(checkout)
    program = venv / "bin/mobilerun-slack"

    [installed] = venv.glob("lib/*/site-packages/mobilerun_slack-*.dist-info")
    assert run(program, "--version").split() == ["mobilerun-slack", installed.stem.partition("-")[2]]
    assert files_in(installed.parent / DEMO_FILES) == files_in(ROOT / DEMO_FILES) != set()

    over_http = yaml.safe_load(run(program, "manifest", "--url", "https://bot.example/"))["settings"]
    assert (over_http["socket_mode_enabled"], over_http["interactivity"]["request_url"]) == (
        False,
        "https://bot.example/slack/events",
    )
    async with BotProcess(sandbox.settings(socket_mode=source == "wheel"), tmp_path, (program, "run")) as bot:
        slack.delivery.request_urls = [] if source == "wheel" else [bot.events_url]
        await hold_a_whole_conversation(team, assistant)
