"""Which worker does which job."""

from bot.core.due import Job
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.workers.abort import abort
from bot.workers.approvers import find_approvers
from bot.workers.deliver import Deliverer
from bot.workers.follow import Follower
from bot.workers.send import Sender
from bot.workers.tidy import tidy


async def work(services: Services, job: Job, runner: TaskRunner) -> None:
    match job:
        case Job("send"):
            await Sender(runner, services).run()
        case Job("follow"):
            await Follower(runner, services).run()
        case Job("abort"):
            await abort(runner, services.assistant)
        case Job("deliver", card=card) if card:
            await Deliverer(runner, services, card).run()
        case Job("find_approvers", card=card) if card:
            await find_approvers(runner, services, card)
        case Job("tidy"):
            await tidy(runner, services.assistant)
