from bot.sandbox.assistant.script import ask_approval, ask_question, question, say


async def hold_a_whole_conversation(team, assistant):
    assistant.will(
        say("Finding the **venue**.", every_s=0.02),
        ask_question(question("Which day?", "Thursday", "Friday")),
        ask_approval("payments.send", "Pay the venue", amount="120 EUR"),
        say("Paid."),
    )
    thread = await team.member.mention("pay the venue")
    await thread.shows("Finding the **venue**.")
    await team.member.tap(await thread.offers("Submit"), "Submit", {"pick:0": "2"})
    card = await thread.offers("Allow once")

    await team.member.tap(card, "Allow once")
    assert "can approve" in await team.member.private_note()
    assert assistant.decisions == [[[{"label": "Friday"}]]]

    await team.approver.tap(card, "Allow once")
    await thread.ends()
    assert assistant.decisions[1:] == ["once"]
    assert thread.reply == ["Finding the **venue**.", "Paid."]
    assert assistant.prompts == ["pay the venue"]
