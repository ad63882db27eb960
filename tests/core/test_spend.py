from hypothesis import given
from hypothesis import strategies as st

from bot.core import phones
from bot.core.ask import Approval, Ask
from bot.core.spend import TurnCost, share_out

STEPS = st.lists(st.tuples(st.sampled_from(["begin", "end", "spend", "read", "read late"]), st.integers(0, 999)))


@given(STEPS, st.booleans())
def test_turns_add_up_to_the_highest_total_however_readings_are_missed_repeated_or_late(steps, upgraded):
    first = TurnCost("first", "earlier" if upgraded else "turn", 0, "task", "C1", "session")
    turns, running, totals, highest, now = {first.id: first}, None, [0], 0, 0
    for step, number in [*steps, ("end", 0), ("read", 0)]:
        now += number + 1
        if step == "begin":
            running = f"turn at {now}"
            turns[running] = TurnCost(running, "turn", now, "task", "C1", "session")
        elif step == "end":
            running = None
        elif step == "spend":
            totals.append(totals[-1] + number)
        else:
            total = totals[-1] if step == "read" else totals[number % len(totals)]
            changed = share_out(list(turns.values()), total, running, now)
            assert all(turn.micros >= (turns.get(turn.id, turn).micros or 0) for turn in changed)
            turns |= {turn.id: turn for turn in changed}
            highest = max(highest, total)
            assert sum(turn.micros for turn in turns.values()) == highest
            assert share_out(list(turns.values()), total, running, now) == []
    assert (highest, all(turn.read_at for turn in turns.values())) == (totals[-1], True)


def test_turns_that_one_reading_covers_share_it_and_are_marked_as_estimated():
    turns = [TurnCost(name, "turn", 1, "task", "C1", "session") for name in "abc"]
    assert [(turn.micros, turn.estimated) for turn in share_out(turns, 11, "c", 2)] == [(6, True), (5, True), (0, True)]


def test_a_cards_phones_are_found_however_its_parameters_name_them():
    cases = [
        ({"deviceId": "a", "deviceName": "Pixel"}, ("a",)),
        ({"params": {"device": {"id": "a", "name": "Pixel"}}}, ("a",)),
        ({"device_ids": ["a", "b", "a"]}, ("a", "b")),
        ({"deviceType": "android", "device": None, "id": "a"}, ()),
        ("a", ()),
    ]
    for params, named in cases:
        assert phones.named_by(Ask(("call",), approval=Approval("a.b", "", params))) == named
