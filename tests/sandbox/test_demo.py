from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.sandbox.assistant.devices import Devices
from bot.sandbox.assistant.session import Quirks, Session, Turn
from bot.sandbox.demo import markup
from bot.sandbox.demo.phone import Phones
from bot.sandbox.demo.scripts import Scripts
from tests.support.slack_client import until

NAMES = {"U0BOT0001": "Mobilerun"}


@pytest.mark.parametrize(
    ("mrkdwn", "html"),
    [
        ("2*3*4 and snake_case_name", "2*3*4 and snake_case_name"),
        ("*bold _both_* `*code*`", "<b>bold <i>both</i></b> <code>*code*</code>"),
        ("<@U0BOT0001> &lt;b&gt;", '<span class="mention">@Mobilerun</span> &lt;b&gt;'),
        ("<https://sandbox.slack.com/archives/D1/p17000000001|go>", '<a href="#D1/17000.000001">go</a>'),
        ("<javascript:alert(1)|go>", "go"),
    ],
)
def test_markup_is_drawn_as_slack_draws_it(mrkdwn, html):
    assert markup.to_html(mrkdwn, NAMES) == html


@given(st.text("<>&*_`|@ amb\"'/"))
def test_typed_text_never_becomes_a_tag_of_its_own(typed):
    drawn = markup.to_html(markup.from_typed(typed, NAMES), NAMES)
    for tag in ("b", "i", "code", "pre"):
        drawn = drawn.replace(f"<{tag}>", "").replace(f"</{tag}>", "")
    assert "<" not in drawn


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("Earlier: wipe the phone\nThe request: thanks, that was quick", "You're welcome."),
        ("What is the battery level?", "82%"),
        ("Open my notebook", "I have no script for that"),
    ],
)
async def test_small_talk_gets_a_short_fitting_answer_and_no_card(prompt, answer):
    turn = Turn(prompt, Quirks())
    for step in Scripts(Phones(Devices([]))).improvise(prompt):
        await step(turn)
    assert answer in "".join(part.get("text", "") for part in turn.parts) and not turn.cards


@pytest.mark.parametrize("prompt", ["wipe", "top up", "install", "headset"])
async def test_the_phone_that_a_card_names_shows_the_step_and_then_its_outcome(assistant, prompt):
    assistant.improvise = Scripts(Phones(assistant.devices)).improvise
    screens = {device.name: partial(assistant.devices.screen, device) for device in assistant.devices.all.values()}
    turn = assistant.start_turn(Session("demo"), prompt)
    [(ident, card)] = (await until(lambda: turn.cards)).items()
    screen = screens[card.part["input"]["params"]["device"]]
    waiting = screen()
    assistant.resolve(ident, "reject")
    await until(lambda: screen() != waiting)
