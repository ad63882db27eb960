import json

from hypothesis import given
from hypothesis import strategies as st

from bot.unicode import loads


@given(st.lists(st.sampled_from(["\\", "u0000", "ud83d", "\0", "\ud83d", "\ude00", "😀", '"', "é"])).map("".join))
def test_only_half_characters_and_nul_are_replaced(text):
    repaired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")
    assert loads(json.dumps({text: [text]})) == {repaired: [repaired]}
