import asyncio
import os
import stat
import termios

from dotenv import dotenv_values

from tests.support.live import play_along
from tests.support.process import PROGRAM, command, environment
from tests.support.slack_client import until

ADDRESSES = ("SLACK_API_URL", "MOBILERUN_BASE_URL")
SECRETS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "MOBILERUN_API_KEY")


async def test_run_offers_set_up_on_a_terminal_and_no_secret_is_echoed(sandbox, team, tmp_path):
    settings, (ours, theirs), screen = sandbox.settings(), os.openpty(), ""
    known = {name: settings[name] for name in (*ADDRESSES, "PORT")} | {"XDG_DATA_HOME": str(tmp_path)}
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = await asyncio.create_subprocess_exec(
        *PROGRAM, "run", cwd=tmp_path, env=environment(known), start_new_session=True, **terminal
    )
    os.close(theirs)
    dialogue = [
        ("Set it up now?", "y"),
        *((f"\n{name}:", settings[name]) for name in SECRETS),
        ("Approvers:", "approver"),
        ("approve? [", "y"),
        ("serving", ""),
    ]
    try:
        async with asyncio.timeout(60):
            for prompt, answer in dialogue:
                while prompt not in screen:
                    screen += (await asyncio.to_thread(os.read, ours, 65536)).decode(errors="replace")
                if answer in settings.values():  # No person types before the prompt has turned echo off.
                    await until(lambda: not termios.tcgetattr(ours)[3] & termios.ECHO)
                os.write(ours, f"{answer}\n".encode())
    finally:
        process.kill()
        await process.wait()
    assert "https://api.slack.com/apps?new_app=1&manifest_yaml=" in screen
    assert [name for name in SECRETS if settings[name] in screen] == []
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600


async def test_set_up_checks_each_value_at_once_and_keeps_the_rest_of_the_file(sandbox, team, tmp_path):
    settings, env_file = sandbox.settings(), tmp_path / ".env"
    kept = {name: settings[name] for name in ADDRESSES}
    env_file.write_text(
        "\ufeffSLACK_BOT_TOKEN=old\r\n# mine\r\n" + "\r\n".join(f"{name}={value}" for name, value in kept.items())
    )
    second = team.hire("Approved")
    typed = [
        settings["SLACK_APP_TOKEN"],
        "xoxb-revoked-token",
        *(f" {settings[name]} " for name in SECRETS),
        "nobody",
        "approv",
        f"@Approver, {second.id}",
        "y",
        "",
    ]
    status, out, _ = await command("setup", cwd=tmp_path, typed="\n".join(typed))
    assert [hint in out for hint in ("belongs in SLACK_APP_TOKEN", "Slack refused", "Nobody", "could be")] == [True] * 4
    assert dotenv_values(env_file) == kept | {name: settings[name] for name in SECRETS} | {
        "APPROVERS": f"{team.approver.id},{second.id}"
    }
    assert (status, "# mine" in env_file.read_text(), stat.S_IMODE(env_file.stat().st_mode)) == (0, True, 0o600)


async def doctor(sandbox, folder, *arguments, **changes):
    settings = sandbox.settings() | {"DATABASE_URL": f"sqlite:///{folder}/bot.db"} | changes
    status, out, _ = await command("doctor", *arguments, cwd=folder, settings=settings)
    lines = [line for line in out.splitlines() if line and not line.startswith(("ok", "Live checks", "Versions:"))]
    return status, lines


async def test_doctor_passes_a_sound_set_up_and_archives_its_live_session(sandbox, assistant, tmp_path):
    play_along(assistant)
    assert await doctor(sandbox, tmp_path, "--live") == (0, [])
    assert [session.status for session in assistant.sessions.values()] == ["archived"]
    assert list(tmp_path.iterdir()) == []


async def test_doctor_gives_each_fault_a_line_with_its_fix(sandbox, slack, tmp_path):
    slack.scopes.remove("files:read")
    (tmp_path / "bot.db").write_text("not a database, " * 20)
    faults = {"APPROVERS": "U0NOBODY01", "POLICY_FILE": "missing.toml", "MOBILERUN_API_KEY": "dr_sk_revoked"}
    status, lines = await doctor(sandbox, tmp_path, **faults)
    causes = ["files:read", "U0NOBODY01", "not a database", "missing.toml", "refused MOBILERUN_API_KEY"]
    assert (status, [cause in line for cause, line in zip(causes, lines, strict=True)]) == (1, [True] * 5)
