import asyncio
import json
import math

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, raise_card, say, together
from bot.sandbox.faults import Fault
from bot.sandbox.slack.people import buttons
from bot.slack import blocks
from tests.support.slack_client import LIVE_MENTION, labels, until, words


@pytest.fixture
async def payment(team, assistant):
    assistant.will(ask_approval("payments.send", "Pay the venue", amount=120, card={"cvv": "737"}), say("Finished."))
    thread = await team.member.mention("pay, and keep this private")
    return thread, await thread.card()


@pytest.mark.parametrize(
    ("label", "sent", "shown"),
    [
        ("Allow once", "once", "Allowed once"),
        ("Always allow", "always", "Always allowed"),
        ("Reject", "reject", "Rejected"),
    ],
)
async def test_a_decision_is_sent_shown_and_recorded(bot, team, assistant, payment, label, sent, shown):
    thread, card = payment
    await team.member.tap(card, label)
    await team.member.private_note()
    await team.approver.tap(card, label)
    await thread.ends("was rejected" if sent == "reject" else "Done in")
    assert assistant.decisions == [sent]
    assert f"*{shown}* by <@{team.approver.id}>" in words(card)
    seen = "Pay the venue\namount: 120\ncard.cvv: ••••••"
    assert bot.trail("event", "person", "choice", "shown") == [
        ("shown", "", "", seen),
        ("refused", team.member.id, sent, seen),
        ("decided", team.approver.id, sent, seen),
        ("delivered", team.approver.id, sent, seen),
    ]


async def test_an_open_card_names_who_is_awaited_and_always_asks_to_be_confirmed(team, payment):
    thread, card = payment
    await thread.shows(f"Waiting for <@{team.approver.id}> to decide")
    assert "Working" not in thread.text
    assert "Pay the venue" in card.text
    assert "can't undo" in buttons(card.blocks)["Always allow"]["confirm"]["text"]["text"]


async def test_only_those_who_may_decide_see_the_unmasked_request(team, slack, payment):
    await team.member.tap(payment[1], "Full request")
    await team.approver.tap(payment[1], "Full request")
    assert "card.cvv: 737" in words(await team.approver.modal())
    assert list(slack.workspace.modals) == [team.approver.id]


async def test_a_changed_button_decides_nothing(bot, team, assistant, payment):
    _, card = payment
    assistant.will(ask_approval("devices.reset"))
    other = await (await team.member.mention("wipe")).card()
    await team.approver.tap(card, "Allow once", value=buttons(other.blocks)["Allow once"]["value"])
    await team.approver.tap(other, "Allow once", action_id="always")
    await team.approver.tap(card, "Allow once", value="nonsense\0")
    assert ["doesn't match" in await team.approver.private_note() for _ in range(3)] == [True] * 3
    assert assistant.decisions == []
    assert "Always allow" not in labels(other)


async def test_a_card_does_not_claim_a_decision_that_mobilerun_has_not_taken(team, assistant, payment, time):
    thread, card = payment
    assistant.faults.plan("decide", Fault(503, times=math.inf))
    await team.approver.tap(card, "Allow once")
    assert "hasn't taken it yet" in await team.approver.private_note()
    assert "Allowed" not in words(card)
    assistant.faults.clear()
    await thread.ends()
    assert (assistant.decisions, "Allowed once" in words(card)) == (["once"], True)


async def test_a_decision_whose_answer_is_lost_is_not_repeated_and_is_shown_as_unconfirmed(team, assistant, payment):
    thread, card = payment
    assistant.faults.plan("decide", Fault(takes_effect=True, drop=True))
    await team.approver.tap(card, "Allow once")
    await thread.ends()
    assert assistant.decisions == ["once"]
    assert "Outcome unconfirmed" in words(card)


async def test_an_allow_that_is_undelivered_for_two_minutes_needs_a_fresh_tap(team, assistant, payment):
    thread, card = payment
    assistant.faults.plan("decide", Fault(503, times=math.inf))
    await team.approver.tap(card, "Allow once")
    await thread.shows("needs a fresh tap", within_s=150)
    assistant.faults.clear()
    await team.approver.tap(card, "Reject")
    await thread.ends("was rejected")
    assert assistant.decisions == ["reject"]


async def test_stop_cancels_an_undelivered_allow(team, assistant, payment, time):
    thread, card = payment
    for call in ("decide", "abort"):
        assistant.faults.plan(call, Fault(429, times=math.inf))
    await team.approver.tap(card, "Allow once")
    await until(lambda: assistant.calls["decide"])
    await team.member.reply(thread, "stop")
    await until(lambda: assistant.calls["abort"])
    assistant.faults.clear()
    await thread.ends("Stopped by")
    assert assistant.decisions == []


async def test_always_is_withdrawn_when_mobilerun_refuses_it(team, assistant, payment):
    thread, card = payment
    assistant.faults.plan("decide", Fault(400, {"message": "no"}))
    await team.approver.tap(card, "Always allow")
    await thread.shows("doesn't accept Always")
    await until(lambda: labels(card) == ["Full request", "Show screen", "Allow once", "Reject"])
    await team.approver.open_home()
    assert "Always allowed" not in words(await team.approver.home("Waiting for you"))


async def test_answering_one_of_two_approvals_leaves_the_other_open(team, assistant):
    assistant.will(together(ask_approval("first.act"), ask_approval("second.act")))
    thread = await team.member.mention("both")
    first, second = await thread.shows("first.act"), await thread.shows("second.act")
    await team.approver.tap(first, "Allow once")
    await thread.shows("Allowed once")
    assert (labels(first), "Allow once" in labels(second)) == ([], True)


@pytest.mark.parametrize("stream_works", [True, False])
@pytest.mark.parametrize("history_keeps_it", [True, False])
async def test_a_card_that_is_decided_in_the_dashboard_loses_its_buttons(
    team, assistant, time, stream_works, history_keeps_it
):
    assistant.quirks.history_keeps_closed_cards = history_keeps_it
    assistant.will(ask_approval("payments.send"), Gate())
    thread = await team.member.mention("pay")
    card = await thread.card()
    await time.passes(20)
    if not stream_works:
        assistant.silence_streams()
    assistant.resolve(next(iter(next(iter(assistant.running)).cards)), "once")
    await thread.shows("Resolved outside Slack", within_s=200)
    assert labels(card) == []


async def test_a_tap_on_a_card_that_closed_unnoticed_is_not_shown_as_the_decision(team, assistant, payment):
    thread, card = payment
    assistant.silence_streams()
    assistant.resolve(next(iter(next(iter(assistant.running)).cards)), "reject")
    await team.approver.tap(card, "Allow once")
    await thread.ends()
    assert (assistant.decisions, "Allowed" in words(card)) == ([], False)


async def test_a_card_closes_when_its_turn_dies(assistant, payment):
    thread, card = payment
    next(iter(assistant.running)).end("error")
    await thread.ends("hit an error")
    assert "no longer waiting" in words(card)


async def test_a_card_that_someone_deletes_is_posted_again(team, payment):
    thread, card = payment
    await team.approver.inbox.card()
    await team.approver.delete(card)
    await team.approver.tap(await thread.card(), "Allow once")
    await thread.ends()


@pytest.mark.parametrize("filler", ["<>&", "😀", "東京", "<!channel> @here\u202e\n"])
async def test_a_card_full_of_awkward_text_posts_and_closes(team, assistant, filler):
    params = {f"{filler * 40}{number}": filler * 900 for number in range(120)}
    assistant.will(ask_approval(f"pay.{filler * 200}", filler * 2000, **params))
    thread = await team.member.mention("pay")
    card = await thread.card()
    assert "[cut" in words(card)
    assert not LIVE_MENTION.search(card.text)
    await team.approver.open_home()
    await team.approver.home("Waiting for you")
    await team.approver.tap(card, "Full request")
    await team.approver.tap(await team.approver.inbox.card(), "Allow once")
    await thread.shows("Allowed once")


@pytest.mark.parametrize("payload", [None, "pay?", [1], {}, {"action": 5, "title": ["x"], "params": "y"}])
async def test_an_approval_of_unexpected_shape_can_only_be_rejected(team, assistant, payload):
    assistant.will(raise_card("hitl-approval", payload))
    thread = await team.member.mention("pay")
    card = await thread.card()
    assert labels(card) == ["Full request", "Show screen", "Reject"]
    await team.approver.tap(card, "Reject")
    await thread.ends("was rejected")
    assert assistant.decisions == ["reject"]


async def test_a_copy_reaches_the_approver_with_the_card_alone(team, payment):
    thread, card = payment
    copy = await team.approver.inbox.card()
    assert "payments.send" in copy.text
    assert f"<@{team.member.id}>" in copy.text
    assert f"/archives/{thread.channel}/p{thread.ts.replace('.', '')}" in words(copy)
    assert "private" not in words(copy) + copy.text
    await team.approver.tap(copy, "Allow once")
    await until(lambda: "Allowed once" in words(copy) and "Allowed once" in words(card), within_s=1)


@pytest.mark.parametrize("place", ["dm", "private channel"])
async def test_an_approver_decides_on_a_task_that_they_cannot_see(bot, team, assistant, place):
    assistant.will(ask_approval("payments.send"))
    thread = await (team.member.dm("pay") if place == "dm" else team.member.mention("pay", team.channel("G0SECRET1")))
    await team.approver.tap(await team.approver.inbox.card(), "Allow once")
    await thread.ends()
    assert ("decided", "dm") in bot.trail("event", "place")


async def test_of_two_approvers_racing_on_their_copies_one_wins_and_the_other_is_told(bot, team, assistant):
    rival = team.hire("Rival")
    await bot.restart(APPROVERS=f"{team.approver.id} {rival.id}")
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    copies = [await person.inbox.card() for person in (team.approver, rival)]
    stale = {"blocks": copies[1].blocks}
    await asyncio.gather(team.approver.tap(copies[0], "Allow once"), rival.tap(copies[1], "Reject"))
    await thread.ends()
    await bot.rests()
    [decision] = assistant.decisions
    winner, loser = (team.approver, rival) if decision == "once" else (rival, team.approver)
    assert f"<@{winner.id}> already chose" in await loser.private_note()
    assert [labels(copy) for copy in copies] == [[], []]
    await rival.tap(stale, "Allow once")
    await rival.inbox.shows(f"<@{winner.id}> already chose")
    await bot.rests()
    assert bot.trail("event", "action")[-1] == ("refused", "payments.send")


async def test_a_reply_under_a_copy_decides_nothing_and_starts_nothing(team, assistant, payment):
    await team.approver.reply(team.thread(await team.approver.inbox.card()), "yes, go ahead")
    assert "Use the card's buttons" in await team.approver.private_note()
    assert (len(assistant.prompts), assistant.decisions) == (1, [])


async def test_a_tap_from_a_phone_that_still_shows_the_buttons_is_told_who_decided(bot, team, payment):
    _, card = payment
    value = buttons(card.blocks)["Reject"]["value"]
    await team.approver.tap(card, "Allow once")
    await bot.rests()
    card.blocks.append({"type": "actions", "elements": [blocks.button("Reject", "reject", "gone")]})
    await team.approver.tap(card, "Reject", value=value)
    assert "already chose Allow once" in await team.approver.private_note()


async def test_details_beside_the_parameters_are_shown_however_deep(team, assistant):
    deep = json.loads("[" * 300 + "]" * 300)
    assistant.will(raise_card("hitl-approval", {"action": "a.b", "params": {"x": deep}, "metadata": {"amount": 9000}}))
    card = await (await team.member.mention("pay")).card()
    assert all(text in words(card) for text in ("metadata.amount: 9000", "nested too deeply"))


async def test_a_card_that_slack_refuses_can_still_be_rejected(team, slack, assistant):
    refusal = {"ok": False, "error": "invalid_blocks"}
    slack.faults.plan(
        "chat.postMessage", Fault(200, refusal, when=lambda call: "thread_ts" in call and "a.b" in str(call))
    )
    assistant.will(ask_approval("a.b"))
    thread = await team.member.mention("pay")
    card = await thread.card()
    assert labels(card) == ["Reject"]
    await team.approver.tap(card, "Reject")
    await thread.ends("was rejected")


async def test_a_card_that_history_omits_once_comes_back(team, assistant, payment, time):
    thread, _card = payment
    await time.passes(5)
    [turn] = assistant.running
    without_it = {"messages": turn.messages()[:1], "turnActive": True}
    assistant.faults.plan("history", Fault(200, without_it))
    await thread.shows("Resolved outside Slack")
    await team.approver.tap(await thread.offers("Allow once", within_s=200), "Allow once")
    await thread.ends()
