"""Which open cards wait for a person, by their rights at this moment."""

from collections.abc import Iterable

from bot.core.card import Card
from bot.core.evidence import Evidence
from bot.core.ids import UserId
from bot.core.task import Task
from bot.policy import Policy
from bot.runtime.authority import Authority
from bot.slack.api import SlackError
from bot.views.overview import Awaited


def named_for(task: Task, card: Card, policy: Policy) -> tuple[str, ...]:
    """The people and groups that the card may wait for, before anyone's rights are looked up."""
    terms = policy.terms_of(task, card)
    return terms.approvers if terms else task.askers or policy.approvers


async def awaiting(user: UserId, tasks: Iterable[Task], policy: Policy, authority: Authority) -> list[Awaited]:
    """Oldest first. A card is left out if Slack can't say whether it is theirs."""
    found = []
    is_among: dict[tuple[str, ...], bool] = {}  # Hundreds of cards share a few lists of approvers.
    for task, card in [(each, card) for each in tasks for card in each.undecided_cards]:
        terms = policy.terms_of(task, card)
        theirs: Evidence = "no"
        try:
            if not terms:
                theirs = await authority.is_asked(user, task)
            elif user not in (*card.endorsed_by, *task.barred_from_approving(terms)):
                if terms.approvers not in is_among:
                    is_among[terms.approvers] = False  # If the look-up fails, it is not repeated for each card.
                    is_among[terms.approvers] = await authority.is_among(user, terms.approvers)
                theirs = "yes" if is_among[terms.approvers] else "no"
        except SlackError:
            continue
        if theirs != "no":
            found.append(Awaited(task, card, terms, readable=theirs == "yes"))
    return sorted(found, key=lambda item: item.card.opened_at)
