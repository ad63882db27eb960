import csv
import io
import json

from bot.sandbox.assistant.script import ask_approval
from tests.support.process import BotProcess, command


async def test_the_trail_is_printed_filtered_masked_and_safe_while_the_bot_runs(sandbox, team, assistant, tmp_path):
    async def audit(*arguments):
        status, out, err = await command("audit", *arguments, cwd=tmp_path, settings=home)
        assert (status, err, "hunter2" in out) == (0, "", False)
        return out

    home = {"XDG_DATA_HOME": str(tmp_path), "HOME": str(tmp_path), "DATABASE_URL": ""}
    async with BotProcess(sandbox.settings() | home, tmp_path):
        assistant.will(ask_approval("payments.send", ' =HYPERLINK("x")\x1b[2J', password="hunter2"))
        thread = await team.member.mention("pay")
        card = await thread.card()
        await team.hire("Intruder").tap(card, "Allow once")
        await team.approver.tap(card, "Reject")
        await thread.ends("was rejected")
        rows = list(
            csv.DictReader(io.StringIO((await audit("--format", "csv", "--action", "payments.*")).lstrip("\ufeff")))
        )
    assert [row["event"] for row in rows] == ["shown", "refused", "decided", "delivered"]
    assert rows[0]["shown"] == '\'=HYPERLINK("x")[U+001B][2J · password: ••••••'
    day = rows[1]["at"][:10]
    refusal = json.loads(
        await audit("--format", "jsonl", "--person", "<@u0intruder001>", "--since", day, "--until", day)
    )
    assert (refusal["detail"], refusal["askers"]) == ("not an approver", [team.member.id])
    assert [line.split()[1] for line in (await audit("--until", "2020-01-01")).splitlines()] == ["EVENT"]


async def test_a_missing_store_is_named_and_not_created(tmp_path):
    status, _, err = await command("audit", cwd=tmp_path, settings={"DATABASE_URL": f"sqlite:///{tmp_path}/typo.db"})
    assert (status, "no audit trail" in err, list(tmp_path.iterdir())) == (2, True, [])
