from tests.support.rich_text import pasted


async def test_a_pasted_table_arrives_whole_as_part_of_the_request(team, assistant):
    rows = [[f"Payee {number} {'x' * 100}", None, {"type": "raw_number", "value": number}] for number in range(90)]
    await (await team.member.mention("pay these", attachments=[pasted(["Payee", "Pay", "Refund"], *rows)])).ends()
    [prompt] = assistant.prompts
    assert prompt.startswith("pay these\n\n| Payee | Pay | Refund |\n")
    assert prompt.splitlines()[4:] == [f"| Payee {number} {'x' * 100} |  | {number} |" for number in range(90)]


async def test_a_table_past_the_limit_is_refused_and_not_cut(team, assistant):
    await team.member.mention("pay these", attachments=[pasted(*[["x" * 400]] * 90)])
    assert "30,000" in await team.member.private_note()
    assert assistant.prompts == []
