"""A workspace of many people, for the Slack stand-in."""

GROUP = "S0APPROVERS"


def hire(team, role, count):
    return [team.hire(f"{role}{number:04d}") for number in range(count)]


def hire_approvers(team, slack, count):
    """They make up `GROUP`, in the order in which they get copies."""
    people = hire(team, "Boss", count)
    slack.workspace.groups[GROUP] = [person.id for person in people]
    return people


def with_buttons(people, title=""):
    """Those who have a direct message with the title that can still be allowed."""
    return [
        person
        for person in people
        if any(title in message.text and "Allow once" in str(message.blocks) for message in person.inbox.messages)
    ]
