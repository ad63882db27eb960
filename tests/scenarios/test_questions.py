import copy

import pytest

from bot.sandbox.assistant.script import Gate, ask_question, emit, question, raise_card, together
from bot.sandbox.faults import Fault
from tests.support.slack_client import labels, until, words


async def test_an_incomplete_answer_names_the_question_and_loses_nothing(team, assistant):
    assistant.will(
        ask_question(
            question("Day?", "Thu", "Fri"), question("Extras?", "Tea", "Cake", multiple=True), question("Name?")
        )
    )
    thread = await team.member.mention("book")
    card = await thread.card()
    inputs = {"pick:0": "1", "text:0": "late", "pick:1": ["1", "2"], "text:1": "jam"}
    await team.member.tap(card, "Submit", inputs)
    assert "question 3 (“Name?”)" in await team.member.private_note()
    assert (card.edits, assistant.decisions) == (0, [])

    await team.member.tap(card, "Submit", inputs | {"text:2": " Party of 4 "})
    await thread.ends()
    expected = [
        [{"label": "Thu", "custom": "late"}],
        [{"label": "Tea"}, {"label": "Cake"}, {"custom": "jam"}],
        [{"custom": "Party of 4"}],
    ]
    assert assistant.decisions == [expected]
    assert "→ Tea, Cake, (typed text)" in words(card)
    assert "Party" not in words(card)


async def test_long_options_that_differ_at_the_end_are_told_apart_and_sent_whole(team, assistant):
    options = [f"{'The corner table on the terrace by the river, ' * 3}at {hour} pm" for hour in range(6, 10)]
    assistant.will(ask_question(question("Which?", *options)))
    thread = await team.member.mention("book")
    card = await thread.card()
    listed = next(block for block in card.blocks if block["type"] == "input")["element"]["options"]
    assert [option["text"]["text"][:2] for option in listed[:4]] == ["1.", "2.", "3.", "4."]
    assert f"3. {options[2]}" in words(card)
    await team.member.tap(card, "Submit", {"pick:0": "3"})
    await thread.ends()
    assert assistant.decisions == [[[{"label": options[2]}]]]


async def test_more_options_than_a_select_holds_are_chosen_by_number(team, assistant):
    assistant.will(
        ask_question(question("Which?", *(f"Option <{number}> {'x' * 60}" for number in range(1, 301)), custom=False))
    )
    thread = await team.member.mention("book")
    last = await thread.offers("Submit")
    assert "300. Option <300>" in thread.text
    await team.member.tap(last, "Submit", {"numbers:0": "301"})
    assert "from 1 to 300" in await team.member.private_note()
    await team.member.tap(last, "Submit", {"numbers:0": " #250. "})
    await thread.ends()
    assert assistant.decisions == [[[{"label": f"Option <250> {'x' * 60}"}]]]


async def test_more_questions_than_a_message_holds_are_answered_part_by_part(team, assistant):
    assistant.will(ask_question(*(question(f"Q{number}?", "A", "B") for number in range(25))))
    thread = await team.member.mention("survey")
    first, second = await thread.shows("part 1 of 2"), await thread.shows("part 2 of 2")
    inputs = {f"pick:{number}": "2" for number in range(25)}
    await team.member.tap(second, "Submit", inputs)
    assert "question 1 " in await team.member.private_note()
    await team.member.tap(first, "Submit", inputs)
    await thread.ends()
    assert assistant.decisions == [[[{"label": "B"}]] * 25]


@pytest.mark.parametrize(
    "payload",
    [None, "what?", {}, {"questions": []}, {"questions": [7, {"options": [1, {}, None]}]}, {"questions": "x"}],
)
async def test_a_question_of_unexpected_shape_is_shown_and_can_be_dismissed(team, assistant, payload):
    assistant.will(raise_card("question", payload))
    thread = await team.member.mention("go")
    await team.member.tap(await thread.card(), "Dismiss")
    await thread.ends("was dismissed")
    assert assistant.decisions == ["dismissed"]


async def test_a_question_that_first_appears_without_its_id_is_one_card_and_the_id_wins(team, assistant):
    asked = question("Day?", "Thu")
    early = {
        "type": "tool-input-available",
        "toolName": "question",
        "toolCallId": "early",
        "input": {"questions": [asked]},
    }
    assistant.will(emit(early), gate := Gate(), ask_question(asked))
    thread = await team.member.mention("go")
    card = await thread.card()
    gate.open()
    await team.member.tap(card, "Submit", {"pick:0": "1"})
    await thread.ends()
    assert thread.text.count("Day?") == 1
    assert assistant.replies[0][0] != "early"


async def test_two_identical_questions_with_their_own_ids_are_two_cards(team, assistant):
    assistant.will(together(ask_question(question("Sure?")), ask_question(question("Sure?"))))
    thread = await team.member.mention("go")
    await until(lambda: thread.buttons.count("Submit") == 2)


async def test_a_retried_answer_keeps_its_idempotency_key(team, assistant):
    keys = []
    assistant.faults.plan(
        "answer", Fault(503, times=3, when=lambda call: keys.append(call["idempotency_key"]) or len(keys) < 3)
    )
    assistant.will(ask_question(question("Name?")))
    thread = await team.member.mention("go")
    await team.member.tap(await thread.card(), "Submit", {"text:0": "x"})
    await thread.ends()
    assert (len(keys), len(set(keys))) == (3, 1)


async def test_a_bystander_cannot_answer(team, assistant):
    assistant.will(ask_question(question("Name?")))
    card = await (await team.member.mention("go")).card()
    bystander = team.hire("Bystander")
    await bystander.tap(card, "Submit", {"text:0": "x"})
    assert f"Only <@{team.member.id}> or <@{team.approver.id}>" in await bystander.private_note()
    assert assistant.decisions == []


async def test_chat_is_not_an_answer_until_its_author_says_so(bot, team, assistant):
    assistant.will(ask_question(question("Day?", "Thursday", "Friday")))
    thread = await team.member.mention("go")
    card = await thread.card()
    await team.member.reply(thread, "friday")
    offer = await thread.offers("Use this as my answer")
    assert "when the question is settled" in words(offer)
    await team.approver.tap(offer, "Use this as my answer")
    assert "Only the author" in await team.approver.private_note()
    assert (assistant.decisions, "Submit" in labels(card)) == ([], True)

    await team.member.tap(offer, "Use this as my answer")
    await bot.rests()
    assert (assistant.decisions, assistant.prompts) == ([[[{"label": "Friday"}]]], ["go"])


async def test_a_deleted_message_cannot_be_used_as_the_answer(team, assistant):
    assistant.will(ask_question(question("Day?")))
    thread = await team.member.mention("go")
    await thread.card()
    message = await team.member.reply(thread, "friday")
    on_a_slow_phone = copy.copy(await thread.offers("Use this as my answer"))
    await team.member.delete(message)
    await until(lambda: "Use this as my answer" not in thread.buttons)
    await team.member.tap(on_a_slow_phone, "Use this as my answer")
    assert "already ended" in await team.member.private_note()
    assert assistant.decisions == []


async def test_a_message_that_could_not_be_delivered_as_the_answer_goes_as_a_message(bot, team, assistant):
    assistant.will(ask_question(question("Day?")))
    thread = await team.member.mention("go")
    await thread.card()
    await team.member.reply(thread, "friday")
    offer = await thread.offers("Use this as my answer")
    assistant.silence_streams()
    assistant.resolve(next(iter(next(iter(assistant.running)).cards)), "elsewhere")
    await team.member.tap(offer, "Use this as my answer")
    await bot.rests()
    assert assistant.prompts == ["go", "friday"]
