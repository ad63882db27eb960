import pytest

from bot.core.ask import Approval
from bot.views import request_details


def approval(title="Pay", **params):
    return Approval(action="payments.send", title=title, params=params)


def test_only_exact_secret_keys_are_masked_at_any_depth():
    asked = approval(token_amount=5, Password="hunter2", cards=[{"cvv": 123}], apiKey={"live": "k"})
    lines = ["token_amount: 5", "Password: ••••••", "cards #1.cvv: ••••••", "apiKey.live: ••••••"]
    assert request_details.summary(asked, 3000).split("\n") == lines


def test_a_secret_is_masked_in_the_title_too_but_an_amount_that_contains_it_is_not():
    assert request_details.title(approval("Use 123 to pay 1,123.50", cvv="123")) == "Use •••••• to pay 1,123.50"


def test_a_value_cannot_hide_text_or_pass_for_another_line():
    asked = approval(to="shop\namount: 1", iban="DE\u202e21\u200b\u3164")
    assert request_details.summary(asked, 3000) == "to: shop⏎amount: 1\niban: DE[U+202E]21[U+200B][U+3164]"


def test_long_values_cannot_push_a_short_one_off_the_card():
    asked = approval(**{f"note{number}": "x" * 5000 for number in range(10)}, amount=9999)
    assert request_details.summary(asked, 3000).endswith("… [cut]\namount: 9999")


def note(places):
    return f"[Masking a secret also hid all or part of {places}. See Full request.]"


def test_a_secret_is_masked_wherever_it_is_repeated_and_the_card_says_so():
    asked = approval(
        "As kim,hunter2", password="hunter2", step="type hunter2", pin=9000, authorization={"amount": 9000}
    )
    assert request_details.title(asked) == "As kim,••••••"
    assert request_details.summary(asked, 3000).split("\n") == [
        *("password: ••••••", "step: type ••••••", "pin: ••••••", "authorization.amount: ••••••"),
        note("the title and 2 other values"),
    ]
    assert request_details.in_full(asked).endswith("authorization.amount: 9000")


@pytest.mark.parametrize(
    "field",
    [
        {"name": "password", "value": "hunter2"},
        {"Value": "hunter2", "Key": "API_KEY"},
        {"label": "Password *", "text": "hunter2"},
        {"field": "pin", "values": ["hunter2"]},
        {"type": "password", "name": "login", "value": "hunter2"},
        {"fieldName": "otp", "fieldValue": "hunter2"},
        {"name": "Authorization", "value": "hunter2"},
        ["password", "hunter2"],
    ],
)
def test_a_value_that_is_named_as_a_secret_beside_it_is_masked(field):
    asked = approval("Type hunter2", fields=[field])
    assert request_details.title(asked) == "Type ••••••"
    assert "hunter2" not in request_details.summary(asked, 3000)


def test_the_rest_of_a_named_pair_is_shown():
    asked = approval(
        a={"type": "pin", "amount": 40, "value": "4821"},
        b={"name": "token_amount", "value": 5},
        c={"type": "authorization", "value": {"amount": 7}},
        ask_for=["password", "email"],
    )
    assert request_details.summary(asked, 3000).split("\n") == [
        *("a.type: pin", "a.amount: 40", "a.value: ••••••", "b.name: token_amount", "b.value: 5"),
        *("c.type: authorization", "c.value.amount: 7", "ask_for #1: password", "ask_for #2: email"),
    ]


@pytest.mark.parametrize(
    ("secret", "other", "shown"),
    [
        ("4821", "type 4821", "type ••••••"),
        (4821, "pin_4821,4821#", "pin_••••••,••••••#"),
        ("9000.00", "9000.00", "••••••"),
        (9000, 9000.5, "••••••.5"),
        ("123", "cvv123", "cvv••••••"),
        ("42", 42, "••••••"),
        ("a.c(1\n", "xa.c(1y", "x••••••y"),
        (["hunter", "hunter2000"], "hunter2000", "••••••"),
    ],
)
def test_masking_inside_another_value_points_to_the_full_request(secret, other, shown):
    lines = request_details.summary(approval(otp=secret, other=other), 3000).split("\n")
    assert lines[-2:] == [f"other: {shown}", note("1 other value")]


def test_a_secret_that_is_used_as_a_key_is_masked():
    assert "4821" not in request_details.summary(approval(pin="4821", tries={"4821": "first"}), 3000)


@pytest.mark.parametrize("nothing", [None, True, "", " ", [], {}])
def test_a_secret_that_holds_nothing_hides_nothing_else(nothing):
    assert request_details.summary(approval(pin=nothing, other=nothing), 3000).count("••••••") == 1


def test_the_note_on_masking_survives_a_cut():
    shown = request_details.summary(approval(pin="4821", **{f"step{n}": "type 4821" for n in range(900)}), 3000)
    assert len(shown) <= 3000
    assert shown.endswith("more lines in the full request]\n" + note("900 other values"))
