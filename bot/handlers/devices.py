"""`devices`, and what a person is told when Mobilerun won't give its phones."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.assistant import devices, errors
from bot.core.ids import ChannelId
from bot.core.refusal import Reason, Refusal
from bot.handlers.caller import Caller
from bot.runtime.services import Services
from bot.views import phones


async def list_devices(caller: Caller, channel: ChannelId, services: Services) -> None:
    await services.authority.requester(caller.user, channel)
    with refusing_failures():
        listed = await services.assistant.devices.list()
    for message in phones.listing(listed):
        caller.answer(services.messenger, message)


@contextmanager
def refusing_failures() -> Iterator[None]:
    try:
        yield
    except devices.TooMany:
        raise Refusal(Reason.TOO_MANY_PHONES, limit=devices.PAGE_SIZE * devices.MOST_PAGES) from None
    except devices.NoPicture:
        raise Refusal(Reason.NO_PICTURE, limit=devices.PICTURE_MB) from None
    except errors.Forbidden:
        raise Refusal(Reason.NO_DEVICE_SCOPE) from None
    except errors.AccountProblem as problem:
        raise Refusal(Reason.ACCOUNT, problem=problem.obstacle) from None
    except errors.AssistantError as error:
        raise Refusal(Reason.MOBILERUN_FAILED, said=error.reason) from None
