from bot.core.ask import Approval, Ask
from bot.core.card import Card
from bot.core.post import Post
from bot.core.requests import Request, Requests
from bot.core.send import Queued
from bot.core.task import Task
from bot.core.turn import Result
from bot.policy import Policy
from bot.sandbox.slack import validation
from bot.slack.api import Identity
from bot.store.audit import Entry
from bot.views import overview

AWKWARD = "<&>" * 400
IDENTITY = Identity("T1", "U1", f"https://{'long' * 5}.enterprise.slack.com/", frozenset())


def test_home_and_the_task_list_fit_slack_with_500_tasks():
    ask = Ask(("1",), approval=Approval(AWKWARD, AWKWARD, {str(n): AWKWARD for n in range(50)}))
    card = Card("card", "turn", ask, "slack", ("U1",), opened_at=0)
    waiting = Requests((Request(Post("1.0", "U1", "go"), 0),))
    kinds = [
        {"requests": waiting},
        {"requests": waiting, "send": Queued(0)},
        {"last_result": Result("error", None, AWKWARD[:200])},
    ]
    tasks = [Task("C0123456789", f"1798900000.{n:06d}", AWKWARD, **kinds[n % 3]) for n in range(500)]
    awaited = [overview.Awaited(task, card, Policy(("U2",)).terms("a", "C1")) for task in tasks]
    listed = [overview.Listed(task, readable=True) for task in tasks]
    lasting = [Entry(0, "T1", "", "", "decided", "U2", "always", "", AWKWARD, [], "", "")] * 500

    home = overview.home(IDENTITY, awaited, listed, lasting)
    validation.check_view(home, "home")
    assert "490 more" in str(home)
    validation.check_message(overview.task_list(IDENTITY, listed, overview.LISTED_BY_COMMAND))
