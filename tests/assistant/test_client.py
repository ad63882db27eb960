import pytest

from bot.assistant import errors
from bot.assistant.client import Assistant
from bot.sandbox.assistant.server import API_KEY
from bot.sandbox.faults import Fault
from tests.support.process import free_port


@pytest.fixture
async def client(assistant):
    client = Assistant(f"{assistant.url}/v1/", API_KEY)
    yield client
    await client.close()


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (Fault(400, {"message": "bad"}), errors.Rejected),
        (Fault(401), errors.BadKey),
        (Fault(402, []), errors.OutOfCredits),
        (Fault(403, {"code": "api_key_scope_denied"}), errors.Forbidden),
        (Fault(404), errors.NotFound),
        (Fault(409, {"title": "busy"}), errors.TurnInFlight),
        (Fault(409, {"code": "parallel_limit_reached"}), errors.ParallelLimit),
        (Fault(410, {"code": "session_machine_replaced"}), errors.MachineReplaced),
        (Fault(422, {"code": "idempotency_key_reused"}), errors.KeyReused),
        (Fault(429, headers={"Retry-After": "Wed, 21 Oct 2026 07:28:00 GMT"}), errors.RateLimited),
        (Fault(502), errors.Unavailable),
        (Fault(200), errors.Unavailable),
        (Fault(drop=True), errors.Unavailable),
    ],
)
async def test_each_failure_has_its_own_error_and_is_not_retried(client, assistant, fault, error):
    assistant.faults.plan("create", fault)
    with pytest.raises(errors.AssistantError) as raised:
        await client.create_session("title", "description", "key")
    assert (type(raised.value), assistant.calls["create"]) == (error, 1)


async def test_a_refused_connection_is_known_to_have_had_no_effect():
    client = Assistant(f"http://127.0.0.1:{free_port()}/", API_KEY)
    with pytest.raises(errors.NotReached):
        await client.send("session", "text")
    await client.close()


async def test_attaching_to_an_idle_session_gives_no_stream(client):
    assert await client.attach((await client.create_session("title", "description", "key")).id) is None


@pytest.mark.parametrize("status", [400, 404, 405, 410])
@pytest.mark.parametrize("newer", [True, False])
async def test_the_history_address_that_works_is_remembered_and_a_lost_session_is_gone(
    client, assistant, status, newer
):
    assistant.quirks.history_at_newer_address, assistant.quirks.other_history_address_answers = newer, status
    session = await client.create_session("title", "description", "key")
    for _ in range(3):
        await client.history(session.id)
    assert assistant.calls["history"] == 3 + newer
    with pytest.raises(errors.Gone):
        await client.history("unknown")


async def test_a_refused_history_beside_an_unserved_address_is_not_a_lost_session(client, assistant):
    session = await client.create_session("title", "description", "key")
    assistant.faults.plan("history", Fault(400))
    with pytest.raises(errors.Rejected):
        await client.history(session.id)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"title": "Bad", "detail": "too\nlong \ud83d\0"}, "too long \ufffd\ufffd"),
        ({"message": f"{API_KEY} is revoked"}, "[the API key] is revoked"),
        ({"message": "x" * 5000}, "x" * 299 + "…"),
        (["odd"], ""),
        (None, ""),
    ],
)
async def test_a_refusal_carries_a_reason_that_is_fit_to_store_and_show(client, assistant, body, reason):
    assistant.faults.plan("create", Fault(400, body))
    with pytest.raises(errors.Rejected) as raised:
        await client.create_session("title", "description", "key")
    assert raised.value.reason == reason


async def test_odd_characters_in_a_session_are_replaced(client, assistant):
    assistant.faults.plan("list", Fault(200, {"sessions": [{"id": "a\0\ud83d"}]}))
    assert [session.id for session in await client.sessions()] == ["a\ufffd\ufffd"]


async def test_an_upload_names_its_session(client, assistant):
    file_id, _ = await client.files.reserve("bill.pdf", "application/pdf", 3, "session")
    assert assistant.files.stored[file_id].session == "session"
