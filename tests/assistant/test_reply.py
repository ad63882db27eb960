import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.assistant.reply import Reply
from bot.runtime.transcript import Transcript

START, STEP, STEP_END, RESET, FINISH = (
    {"type": kind} for kind in ("start", "start-step", "finish-step", "reset-step", "finish")
)


def begin(ident):
    return {"type": "text-start", "id": ident}


def delta(ident, text):
    return {"type": "text-delta", "id": ident, "delta": text}


def end(ident):
    return {"type": "text-end", "id": ident}


def said(text):
    return [begin("0"), delta("0", text), end("0")]


def card(tool, payload):
    return {"type": "tool-input-available", "toolName": tool, "toolCallId": "c", "input": payload}


def fold(*frames, into=None):
    reply = into or Reply()
    for frame in frames:
        reply.feed(frame)
    return reply


def stored(*steps, finished=False):
    reply = fold(*(part for text in steps for part in ({"type": "step-start"}, {"type": "text", "text": text})))
    reply.from_the_start, reply.finished = True, finished
    return reply


def shown_while_following(transcript, *frames):
    transcript.follow(stream := Reply())
    return [fold(frame, into=stream) and transcript.text for frame in frames]


@given(
    st.lists(st.tuples(st.sampled_from(["begin", "write", "write", "end", "step", "reset"]), st.sampled_from("abc")))
)
def test_any_stream_ends_as_its_standing_parts_in_order_and_only_a_reset_takes_text_back(moves):
    transcript, stream, parts, writable, step_start = Transcript(), fold(START), [], {}, 0
    transcript.follow(stream)
    for number, (move, ident) in enumerate(moves):
        shown, revision = transcript.showable, transcript.revision
        if move == "begin":
            stream.feed(begin(ident))
            writable[ident] = []
            parts.append(writable[ident])
        elif move == "write" and ident in writable:
            stream.feed(delta(ident, f"{ident}{number}."))
            writable[ident].append(f"{ident}{number}.")
        elif move == "end" and writable.pop(ident, None) is not None:
            stream.feed(end(ident))
        elif move == "step":
            stream.feed(STEP)
            step_start = len(parts)
        elif move == "reset":
            stream.feed(RESET)
            parts, writable = parts[:step_start], {}
        assert transcript.revision == revision or move == "reset"
        assert transcript.showable.startswith(shown) or transcript.revision > revision
    stream.feed(FINISH)
    assert transcript.conclude(None)[0] == "\n\n".join("".join(part) for part in parts if part)


def test_a_part_that_is_never_ended_holds_the_next_back_only_until_its_step_ends():
    reply = fold(STEP, begin("a"), delta("a", "One"), *said("Two"))
    assert reply.text == "One"
    assert fold(STEP_END, into=reply).text == "One\n\nTwo"


def test_a_part_that_outlives_its_step_is_still_continued_in_its_place():
    transcript = Transcript()
    frames = [START, STEP, begin("a"), delta("a", "One"), *said("Two"), STEP_END, delta("a", " more"), end("a")]
    assert (shown_while_following(transcript, *frames)[-1], transcript.revision) == ("One more\n\nTwo", 1)


def test_a_reset_takes_back_the_files_sources_and_cards_of_its_step_alone():
    def things(name):
        return [{"type": "file", "url": name}, {"type": "source-url", "url": name}]

    reply = fold(STEP, *things("kept"), STEP_END, STEP, *things("dropped"), card("question", {}), RESET)
    assert ([file.url for file in reply.files], list(reply.sources), reply.asks) == (["kept"], ["kept"], [])


def test_a_repeated_file_counts_once_and_a_retracted_one_can_come_again():
    kept, retried = ({"type": "file", "url": url} for url in ("kept", "retried"))
    reply = fold(STEP, kept, STEP_END, STEP, kept, retried, RESET, kept, retried, retried)
    assert [file.url for file in reply.files] == ["kept", "retried"]


def test_a_file_that_replaces_a_retracted_one_gets_a_position_of_its_own():
    transcript, files = Transcript(), [{"type": "file", "url": url} for url in "ab"]
    shown_while_following(transcript, START, STEP, files[0], RESET, files[1])
    assert [file.url for file in transcript.files] == ["a", "b"]


@pytest.mark.parametrize(("later", "amount"), [({"action": "pay", "params": 9000}, 9000), (None, 10), ({}, 10)])
def test_a_repeated_approval_gives_its_later_input_unless_it_has_none(later, amount):
    [ask] = fold(card("hitl-approval", {"action": "pay", "params": 10}), card("hitl-approval", later)).asks
    assert ask.approval.params == amount


RETRIED = [START, STEP, *said("Opened."), STEP_END, STEP, *said("Paid 100"), RESET, *said("Declined.")]


@pytest.mark.parametrize("heard", range(len(RETRIED) + 1))
def test_a_replay_from_any_point_retracts_at_most_once(heard):
    transcript = Transcript()
    shown_while_following(transcript, *RETRIED[:heard])
    replayed = shown_while_following(transcript, *RETRIED)
    assert (replayed[-1], transcript.revision) == ("Opened.\n\nDeclined.", 1)
    assert any("Paid" in text for text in replayed) == (heard <= RETRIED.index(RESET))


def test_history_that_lags_neither_shortens_the_text_nor_brings_a_retracted_step_back():
    transcript = Transcript()
    shown_while_following(transcript, *RETRIED)
    for lagging in (stored("Opened.", ""), stored("Opened.", "Paid 100")):
        transcript.read_history(lagging)
        assert transcript.text == "Opened.\n\nDeclined."


@pytest.mark.parametrize(("retry", "text"), [("Declined.", "Opened.\n\nDeclined."), ("", "Opened.")])
def test_a_retraction_that_only_history_shows_is_followed(retry, text):
    transcript = Transcript()
    shown_while_following(transcript, *RETRIED[: RETRIED.index(RESET)])
    assert (transcript.conclude(stored("Opened.", retry, finished=True)), transcript.revision) == ((text, False), 1)
