"""Which open cards wait for a person, by their rights at this moment."""

from collections.abc import Iterable

from bot.core.evidence import Evidence
from bot.core.ids import UserId
from bot.core.task import Task
from bot.policy import Policy
from bot.runtime.authority import Authority
from bot.slack.api import SlackError
from bot.views.overview import Awaited


async def awaiting(user: UserId, tasks: Iterable[Task], policy: Policy, authority: Authority) -> list[Awaited]:
    """Oldest first. A card is left out if Slack can't say whether it is theirs."""
    found = []
    for task, card in [(each, card) for each in tasks for card in each.undecided_cards]:
        terms = policy.terms_of(task, card)
        theirs: Evidence = "no"
        try:
            if not terms:
                theirs = await authority.is_asked(user, task)
            elif user not in (*card.endorsed_by, *task.barred_from_approving(terms)):
                theirs = "yes" if await authority.is_among(user, terms.approvers) else "no"
        except SlackError:
            continue
        if theirs != "no":
            found.append(Awaited(task, card, terms, readable=theirs == "yes"))
    return sorted(found, key=lambda item: item.card.opened_at)
