from bot.assistant.cards import Approval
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


def test_a_secret_is_masked_wherever_it_is_repeated_but_never_hides_an_amount():
    asked = approval(
        "As kim,hunter2", password="hunter2", step="type hunter2", pin=9000, authorization={"amount": 9000}
    )
    assert "hunter2" not in request_details.title(asked) + request_details.summary(asked, 3000)
    assert request_details.summary(asked, 3000).endswith("authorization.amount: 9000")
