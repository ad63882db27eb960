import pytest

from bot.assistant.history import History, Note
from bot.core.turn import Bookmark


def message(ident, role, text, **more):
    return {"id": ident, "role": role, "parts": [{"type": "text", "text": text}], **more}


def history(*messages, **more):
    return History.model_validate({"messages": messages, "turnActive": False, "lastTurnOutcome": "completed"} | more)


def test_a_turn_spans_its_messages_but_not_notes_steering_or_the_next_turn():
    snapshot = history(
        message("1", "user", "go"),
        message("2", "user", "left", metadata={"steer": {"state": "consumed"}}),
        message("3", "assistant", "One."),
        message("4", "assistant", "No progress.", synthetic=True),
        message("5", "assistant", "Two."),
        message("6", "user", "theirs"),
        message("7", "assistant", "Not ours."),
        turnActive=True,
    ).snapshot(Bookmark(after=None, prompt="go"))
    assert (snapshot.reply.text, snapshot.running, snapshot.outcome) == ("One.\n\nTwo.", False, None)


def test_an_earlier_message_with_the_same_text_is_not_taken_for_ours():
    before = history(message("1", "user", "again"), message("2", "assistant", "Done."))
    bookmark = before.bookmark_next("again")
    assert before.received(bookmark) is False
    assert history(message("2", "assistant", "Done."), message("3", "user", " again\n")).received(bookmark) is True
    assert history(message("4", "assistant", "Done."), truncated=True).received(bookmark) is None


def test_a_running_turn_without_a_prompt_does_not_inherit_the_last_reply():
    earlier = [message("1", "user", "go", turnId="a"), message("2", "assistant", "Old.", turnId="a")]
    running = history(*earlier, message("3", "assistant", "New.", turnId="b"), turnActive=True, turnState={"id": "b"})
    assert running.snapshot(running.bookmark_running()).reply.text == "New."


def test_a_user_message_within_the_turn_or_an_odd_message_does_not_end_it():
    snapshot = history(
        message("1", "user", "go", turnId="a"),
        message("2", "user", "a code arrived", turnId="a", source="notification"),
        {"id": None},
        {"id": "3", "role": "assistant", "parts": None},
        message("4", "assistant", "Still ours.", turnId="a"),
        turnActive=True,
    ).snapshot(Bookmark(after=None, prompt="go"))
    assert (snapshot.reply.text, snapshot.running) == ("Still ours.", True)


@pytest.mark.parametrize(
    ("state", "running", "outcome"),
    [
        ({"id": "b", "phase": "created"}, True, None),
        ({"id": "a", "phase": "delivered", "outcome": "completed"}, True, None),
        ({"id": "b", "phase": "failed"}, False, "error"),
        ({"id": "b", "phase": "delivered"}, False, None),
    ],
)
def test_a_turn_never_borrows_the_outcome_of_the_one_before(state, running, outcome):
    snapshot = history(
        message("1", "assistant", "Old.", turnId="a"), message("2", "user", "go", turnId="b"), turnState=state
    ).snapshot(Bookmark(after="1", prompt="go"))
    assert (snapshot.running, snapshot.idle, snapshot.outcome) == (running, running, outcome)


def test_a_note_on_the_turn_before_is_not_taken_for_ours():
    before = history(
        message("1", "user", "one"), message("2", "assistant", "Stuck.", synthetic=True, metadata={"notice": "error"})
    )
    snapshot = before.snapshot(before.bookmark_next("two"))
    assert (snapshot.begun, snapshot.notes) == (False, ())
    assert before.snapshot(Bookmark(after=None, prompt="one")).notes == (Note("error", "Stuck."),)
