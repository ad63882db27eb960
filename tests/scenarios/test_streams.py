"""Streams as the AI SDK writes them: in the end Slack shows what its reader would give."""

import json
import math

import pytest

from bot.sandbox.assistant.script import (
    Gate,
    ask_approval,
    begin_step,
    emit,
    play_recording,
    question,
    raise_card,
    reset_step,
    say,
    together,
)
from bot.sandbox.faults import Fault
from tests.support.slack_client import until


def recording(frames, *texts):
    sse = "".join(f"data: {json.dumps(frame)}\n\n" for frame in [*frames, {"type": "finish"}])
    return play_recording(sse, [{"type": "text", "text": text} for text in texts], every_s=2)


def two_parts(*deltas):
    return [
        *({"type": "text-start", "id": ident} for ident in "ab"),
        *({"type": "text-delta", "id": "ab"[number % 2], "delta": text} for number, text in enumerate(deltas)),
        *({"type": "text-end", "id": ident} for ident in "ba"),
    ]


async def test_parts_that_overlap_are_kept_apart(team, assistant):
    assistant.will(
        recording(two_parts("A seat ", "The taxi ", "is free.", "is late."), "A seat is free.", "The taxi is late.")
    )
    thread = await team.member.mention("go")
    await thread.ends()
    assert thread.reply == ["A seat is free.\n\nThe taxi is late."]


@pytest.mark.parametrize("streamed", [True, False])
async def test_an_emoji_cut_between_deltas_is_whole_and_odd_characters_are_replaced(team, assistant, streamed):
    frames = two_parts("Hi \ud83d", "a\0b", "\ude00", " \ud83d") if streamed else []
    assistant.will(recording(frames, "Hi 😀", "a\0b \ud83d"))
    thread = await team.member.mention("go")
    await thread.ends()
    assert thread.reply == ["Hi 😀\n\na\ufffdb \ufffd"]


async def test_a_card_with_odd_characters_is_stored_and_decided(team, assistant):
    assistant.will(ask_approval("a.b", "Pay \ud83d", **{"to\0": "Ann\0"}))
    thread = await team.member.mention("go")
    await thread.shows("Pay \ufffd")
    await team.approver.tap(await thread.card(), "Allow once")
    await thread.ends()
    assert assistant.decisions == ["once"]


@pytest.mark.parametrize("learnt", ["live", "in a replay", "after a restart", "from history"])
async def test_a_retracted_step_leaves_the_reply(bot, team, assistant, learnt):
    retry, finish = Gate(), Gate()
    assistant.will(
        begin_step(),
        say("Opened."),
        begin_step(),
        say("Paid 100 EUR to the venue."),
        retry,
        reset_step(),
        say("Declined."),
        finish,
    )
    thread = await team.member.mention("pay")
    await thread.shows("to the venue.")
    if learnt == "after a restart":
        await bot.stop()
    elif learnt != "live":
        assistant.silence_streams()
    if learnt == "from history":
        assistant.faults.plan("attach", Fault(503, times=math.inf))
    retry.open()
    await until(lambda: "Declined." in str(next(iter(assistant.running)).parts))
    if learnt == "after a restart":
        await bot.start()
    elif learnt != "live":
        assistant.cut()
    await until(lambda: thread.reply == ["Opened.\n\nDeclined."], explain=thread.__str__)
    finish.open()
    await thread.ends()
    assert (thread.reply, "incomplete" in thread.text) == (["Opened.\n\nDeclined."], False)


async def test_a_card_in_a_retracted_step_loses_its_buttons(team, assistant):
    async def retry(turn):
        await gate(turn)
        await reset_step()(turn)

    gate = Gate()
    assistant.will(begin_step(), together(ask_approval("a.b"), retry))
    thread = await team.member.mention("go")
    await thread.card()
    gate.open()
    await until(lambda: thread.buttons == ["Stop", "Show screen"], 5, thread.__str__)


async def test_a_question_whose_input_comes_later_shows_the_later_input(team, assistant):
    async def fill_in(turn):
        await gate(turn)
        [card] = turn.cards.values()
        card.part["input"] = card.part["input"] | {"questions": [question("Which seat?", "Aisle")]}
        call = {name: card.part[name] for name in ("toolCallId", "input")}
        turn.emit({"type": "tool-input-available", "toolName": "question", **call})

    gate = Gate()
    assistant.will(together(raise_card("question", {}), fill_in))
    thread = await team.member.mention("go")
    await thread.card()
    gate.open()
    await thread.shows("Which seat?")
    assert thread.buttons.count("Dismiss") == 1
    await until(lambda: "Replaced" in thread.text and "{}" not in thread.text)


FAILURE = {"type": "error", "errorText": "<!channel> Model overloaded"}


async def test_an_error_before_any_output_is_nudged_even_if_the_outcome_is_completed(team, assistant):
    assistant.will(emit(FAILURE))
    thread = await team.member.mention("pay the venue")
    await thread.ends()
    assert ([("venue" in prompt, "still on it" in prompt) for prompt in assistant.prompts], thread.reply) == (
        [(True, False), (False, True)],
        ["Done."],
    )


@pytest.mark.parametrize(("after", "ending"), [([], "hit an error"), ([say("Recovered.")], "Done in")])
async def test_an_error_is_shown_as_text_and_fails_the_turn_unless_output_follows(team, assistant, after, ending):
    assistant.will(say("So far."), emit(FAILURE), *after)
    thread = await team.member.mention("go")
    await thread.ends(ending)
    assert "&lt;!channel&gt; Model overloaded" in thread.text
