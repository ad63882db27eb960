"""Checks that `setup` and `doctor` share. Each returns what it found, or raises `SetupError` with the fix."""

from collections.abc import Sequence

from bot import manifest
from bot.assistant import errors
from bot.assistant.client import Assistant
from bot.core.ids import is_group
from bot.network import failures
from bot.problems import SetupError
from bot.settings import SOURCES
from bot.slack.api import Identity, Slack, SlackError
from bot.slack.directory import Directory


def scopes(identity: Identity) -> str:
    if missing := sorted(manifest.scopes() - identity.scopes):
        raise SetupError(
            f"The app lacks {', '.join(missing)}. Add them under OAuth & Permissions, then reinstall the app."
        )
    return "all granted"


async def approvers(slack: Slack, identity: Identity, named: Sequence[str]) -> str:
    directory, found = Directory(slack, identity), []
    for slack_id in named:
        try:
            people = await directory.active_people(slack_id)
        except SlackError as error:
            raise SetupError(
                f"Slack can't look up {slack_id} ({error.code}). Check the id; user groups need a paid plan."
            ) from None
        if not people:
            raise SetupError(
                f"{slack_id} is not an active person, or is an empty group. Get ids from {SOURCES['APPROVERS']}."
            )
        found.append(f"a group of {len(people)}" if is_group(slack_id) else (await directory.person(slack_id)).name)
    return ", ".join(found)


async def mobilerun_key(assistant: Assistant) -> str:
    try:
        await assistant.sessions()
    except errors.AssistantError as error:
        raise SetupError(mobilerun_fix(error)) from None
    return "accepted"


def mobilerun_fix(error: errors.AssistantError) -> str:
    if advice := failures.advice(error):
        return f"Mobilerun can't be reached: {advice}."
    if isinstance(error, errors.TooLarge):
        return f"Mobilerun's answer is over the limit of {error.limit_mb} MB. Archive old sessions in Mobilerun."
    fixes = {
        errors.BadKey: f"Mobilerun refused MOBILERUN_API_KEY. Get it from {SOURCES['MOBILERUN_API_KEY']}.",
        errors.Forbidden: "MOBILERUN_API_KEY may not use the assistant. Make a key that has that scope.",
        errors.OutOfCredits: "The Mobilerun account is out of credits. Top it up.",
        errors.ParallelLimit: "Mobilerun is running all the tasks that it can. Try again when one has ended.",
    }
    answer = f"{error}, {error.code}" if error.code else str(error)  # Not its reason, which may quote content.
    return fixes.get(
        type(error), f"Mobilerun did not answer as expected ({answer}). Check the network and MOBILERUN_BASE_URL."
    )
