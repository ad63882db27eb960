"""What operators are told. The first sentence of each piece of advice names the problem."""

from collections.abc import Iterable

from bot.views.format import count, moment

ACCOUNT = {
    "no-credits": "The Mobilerun account is out of credits. Top it up. Requests are held until then.",
    "bad-key": "Mobilerun refuses the bot's API key. Set a valid `MOBILERUN_API_KEY`, and restart the bot.",
    "forbidden": "The bot's API key may not use the assistant. Give it that scope in Mobilerun, or set another key.",
}
_WITHOUT_THE_LIST = "Without the list, the bot can't see costs, or turns that start outside Slack."
SET_ASIDE = (
    "The bot kept failing on a task, and has set it aside. Check what its turn did, and report the error that the log "
    "has for it."
)


def mobilerun_down(minutes: int) -> str:
    return (
        f"Calls to Mobilerun have been failing for over {minutes} minutes. The bot keeps trying, and loses nothing. "
        "`mobilerun-slack doctor` shows whether it is the network."
    )


def session_list_too_large(limit_mb: int) -> str:
    return f"The list of sessions is over the limit of {limit_mb} MB. Archive some in Mobilerun. {_WITHOUT_THE_LIST}"


def session_list_refused(status: int | None) -> str:
    return f"Mobilerun refuses to list the sessions, with status {status}. Report that as a bug. {_WITHOUT_THE_LIST}"


def missing_scopes(scopes: Iterable[str]) -> str:
    return (
        f"The Slack app lacks scopes that the bot needs. Add {', '.join(f'`{scope}`' for scope in sorted(scopes))} "
        "under OAuth & Permissions, reinstall the app, and restart the bot."
    )


def too_few_approvers(where: str, needed: int) -> str:
    return (
        f"Too few approvers are active in Slack. {where} must name at least {count(needed, 'active member')}, or "
        "nobody can allow its approvals."
    )


def restored(last_event_at: float | None, unhandled: int) -> str:
    since = moment(last_event_at) if last_event_at else "it was made"
    dropped = f" I dropped {count(unhandled, 'event')} that it had not dealt with." if unhandled else ""
    return (
        f"🛠️ *I have started from a backup, and know nothing of what happened since {since}.*{dropped}\n\n"
        "An *Always allow* that was granted since then still holds in Mobilerun, but Home, the audit trail and the "
        "policy check don't know of it. Ask your approvers.\n\n"
        "Tasks that were started since then are no longer followed, so look in Mobilerun for turns that still wait. "
        "What was written to me since then is not caught up on."
    )


def raised(advice: str, link: str | None) -> str:
    return f"🛠️ *The bot needs an operator.* {advice}{_to_the_task(link)}"


def over(advice: str, link: str | None) -> str:
    return f"✅ *This is over:* ~{advice.partition('. ')[0]}~{_to_the_task(link)}"


def _to_the_task(link: str | None) -> str:
    return f" <{link}|Open the thread>" if link else ""
