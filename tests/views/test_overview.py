from bot.assistant.cards import Approval, Ask
from bot.assistant.history import Bookmark
from bot.policy import Policy
from bot.sandbox.slack import validation
from bot.slack.api import Identity
from bot.state import Card, Task, Turn
from bot.store.audit import Entry
from bot.views import overview

AWKWARD = "<&>" * 400
IDENTITY = Identity("T1", "U1", f"https://{'long' * 5}.enterprise.slack.com/", frozenset())


def test_home_and_the_task_list_fit_slack_with_500_tasks():
    ask = Ask(
        call_ids=["1"], approval=Approval(action=AWKWARD, title=AWKWARD, params={str(n): AWKWARD for n in range(50)})
    )
    card = Card(turn="t", offset=0, ask=ask, opened_at=0, asked_of=[])
    running = [Turn(bookmark=Bookmark(after=None), started_at=0)]
    kinds = [{"turns": running}, {"turns": running, "queued": True}, {"last_outcome": "error"}]
    tasks = [
        Task(key=f"C0123456789:{n}", channel="C0123456789", root="1798900000.000100", title=AWKWARD, **kinds[n % 3])
        for n in range(500)
    ]
    awaited = [overview.Awaited(task, card, Policy(("U2",)).terms("a", "C1")) for task in tasks]
    lasting = [Entry(0, "T1", "", "", "decided", "U2", "always", "", AWKWARD, [], "", "")] * 500

    home = overview.home(IDENTITY, awaited, tasks, lasting)
    validation.check_view(home, "home")
    assert "490 more" in str(home)
    validation.check_message(overview.task_list(IDENTITY, tasks, overview.LISTED_BY_COMMAND))
