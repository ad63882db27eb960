import time

import pytest

from bot.slack.intent import Stop, is_for_nobody, read_stop

BOT = "U0BOT"


def markup(text):
    return text.replace("@bot", f"<@{BOT}>").replace("@kim", "<@U0KIM>").replace("@lee", "<@U0LEE|lee>")


@pytest.mark.parametrize(
    "text",
    [
        *("stop", "please stop", "stop it", "stop now", "no, stop!", "!stop", "stop…", "stop！", "stop :pray:"),
        *("hey @bot stop", "stop @bot", "@bot: stop.", "please @bot stop that", "*STOP*", "_stop_", "`stop`", "/stop"),
        *("🛑 stop 🛑", "stop🙏🏽", "stop :pray::skin-tone-3:", "ＳＴＯＰ", "STOOOP!!!", "stop stop stop", "stop :)"),
        *("wait wait, stop", "Could you please stop?", "oh no — stop right now, thanks", "stop what you’re doing"),
        *("stop the task please", "cancel, stop!", "never mind, just stop", "stop\nthanks a lot", "```stop```"),
        *("stop. sorry :P", "&gt; stop", f"<@{BOT}|Mobilerun> stop", "stop ⚠️", "stop &#58;pray:"),
    ],
)
def test_stop_is_understood_with_anything_harmless_around_it(text):
    assert read_stop(markup(text), BOT) == Stop(literal=True, rest="")


@pytest.mark.parametrize("text", ["cancel", "@bot cancel", "abort", "Cancel that, please", "abort abort!", "cancel it"])
def test_other_words_stop_too_but_are_told_apart(text):
    assert read_stop(markup(text), BOT) == Stop(literal=False, rest="")


@pytest.mark.parametrize(
    ("text", "literal", "rest"),
    [
        ("STOP, wrong phone!", True, "wrong phone!"),
        ("*stop!* use *the other* one", True, "use *the other* one"),
        ("stop, please. *Ask* @kim first", True, "*Ask* @kim first"),
        ("stop - it's <https://a.example|this one>", True, "it's <https://a.example|this one>"),
        ("stop: wrong account", True, "wrong account"),
        ("stop 🛑 wrong account", True, "wrong account"),
        ("stop\nbook Friday\nthen pay", True, "book Friday\nthen pay"),
        ("stop，不对", True, "不对"),
        ("stop, @kim", True, "@kim"),
        ("cancel. The bus stop is wrong", False, "The bus stop is wrong"),
    ],
)
def test_what_follows_the_stop_is_kept_as_it_was_written(text, literal, rest):
    assert read_stop(markup(text), BOT) == Stop(literal, markup(rest))


@pytest.mark.parametrize(
    "text",
    [
        *("stop the alarm on my phone", "cancel my 3 pm booking", "hold on", "Halt, falsches Konto", "don't stop"),
        *("do not stop", "please don’t stop!", "no need to stop", "never stop", "why did you stop?", "the next stop"),
        *("stop.sh", "stop-loss", "non-stop", "stop_job", "stopwatch", "cancelled", "cancel “Yoga”", "cancel €50"),
        *("cancel this: the 3 pm booking", "cancel <https://a.example/booking>", "cancel it and get a refund"),
        *("@kim stop", "stop @kim", "open the app, stop", "| Stop |\n| --- |\n| Main St |", "stop at 5", "cancel 2"),
        *("", "@bot", "please", "no", "🛑", ":stop:"),
    ],
)
def test_a_request_or_anything_else_is_no_stop(text):
    assert read_stop(markup(text), BOT) is None


@pytest.mark.parametrize(
    "text",
    [
        *("thanks!", "Thank you so much 🙏", "thx :+1:", "perfect, thanks a lot", "thanks @kim", "@bot thanks", "*ty*"),
        *("cheers, that worked", "many thanks for your help!", "cc @kim can you look?", "@kim see above", "cc: @kim"),
        *("hey @kim, is this right?", "FYI <!subteam^S1|@qa>", "<!here> look", "/cc @kim @lee", "can you look, @lee?"),
    ],
)
def test_thanks_and_words_to_another_person_are_for_nobody(text):
    assert is_for_nobody(markup(text), BOT)


@pytest.mark.parametrize(
    "text",
    [
        *("ok", "yes", "👍", ":+1:", "perfect", "no thanks", "yes, thanks", "ok thanks", "Tuesday, thanks", ""),
        *("thanks, now book the taxi", "send it to @kim", "can you send it to @kim, @lee?", "book it, cc @kim"),
        *("@kim's phone is the one", "@kim @bot book it", "@bot ask @kim", "write thank you", "thanks 2"),
    ],
)
def test_what_may_be_an_answer_or_a_request_is_for_the_assistant(text):
    assert not is_for_nobody(markup(text), BOT)


@pytest.mark.parametrize(
    "filler", ["no ", "stop ", "no, ", "thanks ", "all ", ":", ":a", "<", "<@", "-", "a.", " ", "o"]
)
def test_the_longest_message_is_read_quickly(filler):
    started_at = time.process_time()
    for text in (f"{opening}{filler * (30_000 // len(filler))}x" for opening in ("", "stop ")):
        read_stop(text, BOT)
        is_for_nobody(text, BOT)
    assert time.process_time() - started_at < 1
