"""Every code in the table, and one that is not, through each kind of write."""

import asyncio

import pytest

from bot.sandbox.faults import Fault
from bot.slack import blocks, errors, limits
from bot.slack.api import RateLimited, Uncertain
from bot.slack.budget import Priority
from bot.slack.errors import Kind
from bot.slack.outbox import lanes
from bot.slack.outbox.wanted import Content, Wanted

CODES = [*errors.KINDS, "not_in_the_reference"]
WAITED_OUT = (Kind.RATE_LIMITED, Kind.UNCERTAIN, Kind.TOKEN)


def card(text, *buttons):
    actions = [blocks.actions([blocks.button(label, "once", "1")]) for label in buttons]
    return Wanted("card", Content(text, [blocks.section(text), *actions]), Priority.URGENT)


@pytest.fixture
def walk(new_owner, slack, monkeypatch):
    # Slack's budgets would spread so many threads over many minutes.
    slack.rates.share = 100
    monkeypatch.setattr(limits, "CALLS_PER_MINUTE", dict.fromkeys(limits.CALLS_PER_MINUTE, 10_000))
    monkeypatch.setattr(lanes, "FRESH_ON_EDITS", len(CODES))  # So that every direct message prefers a stream.

    async def walk(methods, story, *, times=1000, streaming=False):
        """The codes with which the story does not end well. An error that can only be waited out comes once."""

        async def ends_well(code):
            owner, kind = new_owner(streaming=streaming), errors.kind_of(code)
            faults = [
                Fault(
                    200,
                    {"ok": False, "error": code},
                    takes_effect=kind is Kind.UNCERTAIN,
                    times=1 if kind in WAITED_OUT else times,
                    when=lambda call: call["channel"] == owner.thread.channel,
                )
                for _ in methods
            ]
            for method, fault in zip(methods, faults, strict=True):
                slack.faults.plan(method, fault)
            unmet = sum(fault.times for fault in faults)
            return await story(owner, code) and sum(fault.times for fault in faults) < unmet

        # A rate limit pauses its method for everyone, so each has a minute to itself.
        alone = [code for code in CODES if errors.kind_of(code) is Kind.RATE_LIMITED]
        together = [code for code in CODES if code not in alone]
        results = dict(zip(together, await asyncio.gather(*map(ends_well, together)), strict=True))
        for code in alone:
            await asyncio.sleep(60)
            results[code] = await ends_well(code)
        return [code for code in CODES if not results[code]]

    return walk


async def test_a_post_appears_once_unless_the_refusal_is_lasting_and_then_the_task_is_told(walk):
    async def story(owner, code):
        await owner.show("Hello.", sealed=True)
        lasting = errors.kind_of(code) in (Kind.CONVERSATION, Kind.APP)
        return (owner.thread.text, owner.unreachable_because) == (("", code) if lasting else ("Hello.", None))

    assert await walk(["chat.postMessage"], story, times=1) == []


@pytest.mark.parametrize("methods", [["chat.update"], ["chat.startStream"], ["chat.appendStream", "chat.stopStream"]])
async def test_a_reply_ends_whole_and_once_whatever_an_edit_or_a_stream_is_answered(walk, methods):
    async def story(owner, _code):
        await owner.show("One")
        await owner.show("One two", sealed=True)
        return owner.thread.text.split() == ["One", "two"] and not owner.unreachable_because

    assert await walk(methods, story, streaming=methods != ["chat.update"]) == []


async def test_a_stream_that_cannot_be_stopped_is_not_reposted_below_its_own_end(new_owner, slack):
    owner = new_owner(streaming=True)
    await owner.show("One")
    for method in ("chat.appendStream", "chat.stopStream"):
        slack.faults.plan(method, Fault(200, {"ok": False, "error": "ratelimited"}))
        slack.faults.plan(method, Fault(200, {"ok": False, "error": "user_not_found"}, times=1000))
    await owner.show("One two", sealed=True)
    assert owner.thread.reply == ["One", " two"]


async def test_a_card_is_shown_closed_whatever_its_edit_is_answered(walk):
    async def story(owner, code):
        await owner.show("", card("Pay?", "Allow once"))
        await owner.show("", card("Rejected"))
        # The stand-in keeps a message that it says is gone.
        stale = ["Allow once"] if errors.kind_of(code) is Kind.MESSAGE_GONE else []
        return (owner.thread.messages[-1].text, owner.thread.buttons) == ("Rejected", stale)

    assert await walk(["chat.update"], story) == []


@pytest.mark.parametrize(("takes_effect", "edits"), [(False, 0), (True, 2)])
async def test_a_message_that_changes_back_is_edited_only_if_slack_may_show_the_other_form(
    new_owner, api, slack, takes_effect, edits
):
    owner = new_owner()
    await owner.show("", card("Working"))
    slack.faults.plan("chat.update", Fault(503, takes_effect=True, times=takes_effect))
    if not takes_effect:
        api.scheduler.refused("chat.update", "", 5)
    owner.want("", card("Tapping"))
    await asyncio.sleep(0.5)
    await owner.show("", card("Working"))
    assert [(message.text, message.edits) for message in owner.thread.messages] == [("Working", edits)]


@pytest.mark.parametrize(
    ("fault", "how", "tries"),
    [
        (Fault(503), "call", 4),
        (Fault(503), "call_once", 1),
        (Fault(200, {"ok": False, "error": "rate_limited"}), "call_once", 10),
    ],
)
async def test_a_call_is_repeated_a_bounded_number_of_times(api, slack, fault, how, tries):
    slack.faults.plan("users.list", planned := Fault(**vars(fault) | {"times": 100}))
    with pytest.raises(Uncertain if fault.status == 503 else RateLimited):
        await getattr(api, how)(api.client.users_list, Priority.PROMPT)
    assert 100 - planned.times == tries
