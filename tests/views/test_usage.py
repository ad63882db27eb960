from bot.sandbox.slack import validation
from bot.store.spend import Total
from bot.views import usage


def text(messages):
    return "\n".join(line for message in messages for line in validation.texts(message.blocks))


def test_a_turn_that_two_asked_for_is_split_and_an_app_pays_for_its_own():
    shared = Total("U1 U2", "C1", 1, 1_000_000)
    everyones = text(usage.everyone("May", [shared, Total("B1", "C1", 2, 3_000_000)], None))
    assert "*$4.00 in 3 turns*" in everyones
    assert "App `B1`: $3.00 in 2 turns\n<@U1>: $0.50 in 1 turn\n<@U2>: $0.50 in 1 turn" in everyones
    assert "*$0.50 in 1 turn*" in text(usage.own("May", [shared]))


def test_a_company_of_5000_fits_slack_and_whoever_is_not_listed_is_summed():
    totals = [Total(f"U0PERSON{n:04}", f"C0ROOM{n % 1000:05}", 1000, 1_000_000_000) for n in range(5000)]
    messages = usage.everyone("May", totals, None)
    for message in messages:
        validation.check_message(message.blocks)
    assert "4,600 others: $4,600,000.00" in text(messages)
    assert "800 others: $4,000,000.00" in text(messages)
