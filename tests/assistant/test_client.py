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
