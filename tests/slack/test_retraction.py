import math

import pytest

from bot.sandbox.faults import Fault
from bot.slack import blocks
from tests.support.slack_client import until


@pytest.fixture(params=["edits", "stream"])
async def owner(request, new_owner, slack):
    owner = new_owner(streaming=request.param == "stream")
    await owner.show("Paid 100 EUR")
    assert bool(owner.thread.messages[0].streaming_since) == (request.param == "stream")
    return owner


def refuse(slack, method, code):
    slack.faults.plan(method, Fault(200, {"ok": False, "error": code}, times=math.inf))


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize("rewritten", ["Paid", "The payment failed, so nothing was sent."])
async def test_text_that_is_shortened_or_rewritten_is_replaced_in_place(owner, sealed, rewritten):
    await owner.show("Paid 100 EUR", sealed=sealed)
    (message,) = owner.thread.messages
    await owner.show(rewritten, sealed=sealed)
    assert owner.thread.reply == [rewritten]
    await owner.show(f"{rewritten} Sorry.", sealed=True)
    assert (owner.thread.messages, message.markdown) == ([message], f"{rewritten} Sorry.")


@pytest.mark.parametrize("sealed", [False, True])
async def test_a_message_that_has_become_empty_is_deleted_and_may_come_back(owner, sealed):
    await owner.show("Paid 100 EUR", sealed=sealed)
    await owner.show("", sealed=sealed)
    assert (owner.thread.messages, owner.outbox.settled("text:0")) == ([], True)
    await owner.show("Not paid.", sealed=True)
    assert owner.thread.reply == ["Not paid."]


async def test_a_footer_outlives_its_text(owner):
    await owner.show("", sealed=True, footer=[blocks.context("Done")])
    assert owner.thread.text == "Done"


async def test_withdrawn_text_that_cannot_be_deleted_is_overwritten(owner, slack):
    refuse(slack, "chat.delete", "cant_delete_message")
    await owner.show("")
    assert owner.thread.reply == ["_The assistant withdrew this text._"]


async def test_rewritten_text_that_cannot_be_edited_is_reposted(owner, slack):
    refuse(slack, "chat.update", "block_mismatch")
    await owner.show("Not paid.", sealed=True)
    assert owner.thread.reply == ["Not paid."]


@pytest.mark.parametrize("arrives", [True, False])
async def test_text_that_is_withdrawn_while_its_post_is_in_doubt_does_not_stay(new_owner, slack, arrives):
    slack.faults.plan("chat.postMessage", fault := Fault(takes_effect=arrives, drop=True))
    owner = new_owner()
    owner.want("Paid 100 EUR")
    await until(lambda: not fault.times)
    await owner.show("")
    assert (owner.thread.messages, slack.calls["chat.delete"]) == ([], arrives)
