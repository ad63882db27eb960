"""How a turn ended, in words that say what to do."""

from bot.core.task import Task
from bot.core.turn import LAST_WORDS_CHARS, Declined, EndedTurn, Result, Turn, failed
from bot.slack import blocks, buttons, limits, markdown
from bot.slack.blocks import Block
from bot.slack.outbox.wanted import Content
from bot.views.format import count, duration, people, quoted

NOTIFY_AFTER_S = 60
ACCOUNT = {
    "no-credits": "The Mobilerun account is out of credits. Its owner must top it up.",
    "bad-key": "Mobilerun refused the bot's API key. Whoever runs the bot must set a valid `MOBILERUN_API_KEY`.",
    "forbidden": "The bot's API key may not use the assistant. The Mobilerun account's owner must give it that scope.",
}
_GO_ON = "Press Continue, and the assistant will check what is done and go on."
# What happened, and what to do for as long as Continue is offered.
_OUTCOMES = {
    "error": ("❌ The assistant hit an error after {took}.", _GO_ON),
    "failed-to-start": (
        "❌ The assistant failed to start, even when nudged.",
        "It has your request: press Continue in a while.",
    ),
    "unfinished": ("⚠️ This turn ended after {took}, but Mobilerun reports a problem.", "Check, then press Continue."),
    "unreadable": (
        "⚠️ Mobilerun refuses to say how this turn is going, so I stopped following it after {took}. "
        "It may still be running there.",
        "",
    ),
    "set-aside": ("⚠️ I kept failing on this task, so I stopped it after {took}. Check what was done.", ""),
    "aborted-budget": (
        "⛔ This turn used up its budget after {took}.",
        "Press Continue to spend more, or ask for less.",
    ),
    "aborted-hard-limit": (
        "⛔ This turn reached Mobilerun's hard limit after {took}.",
        "Press Continue, or split the job.",
    ),
    "aborted-shutdown": (
        "⚠️ Mobilerun restarted and did not resume this turn at once. If it does later, the rest appears below.",
        _GO_ON,
    ),
    "aborted-workflow": ("An automation took over from this turn after {took}. Write again if you need something.", ""),
    "ended": ("This turn has ended after {took}. Mobilerun did not say how, so ask if anything is missing.", ""),
    "session-lost": (
        "⚠️ Mobilerun lost this session after {took}, so some steps may be done already.",
        "Check, then press Continue: a new session gets this thread, and is told to verify before it repeats anything.",
    ),
    **{
        problem: (f"⛔ {advice} The turn may still be running there.", "Once that is fixed, press Continue.")
        for problem, advice in ACCOUNT.items()
    },
}
_DECLINED: dict[Declined, str] = {
    "rejected": "🚫 A step was rejected. Ended after {took}",
    "dismissed": "↩️ A question was dismissed. Ended after {took}",
    "unconfirmed": "🚫 A step was rejected, but that is unconfirmed. Ended after {took}: check what was done",
}
_MOST_SOURCES, _MOST_REASONS = 20, 5


def is_known(outcome: str) -> bool:
    return outcome in _OUTCOMES or not failed(outcome)


def needs_a_message(turn: EndedTurn) -> bool:
    """An edit notifies nobody, so it will do only when nobody has had time to look away."""
    has_more_to_say = turn.reply.incomplete or bool(turn.reply.sources or turn.reasons)
    return _notifies(turn) or has_more_to_say or turn.result.outcome == "aborted-fe"


def says(reason: str) -> str:
    return f"Mobilerun says: “{quoted(reason, 300)}”"


def in_mobileruns_words(reason: str) -> str:
    """To append to a sentence of ours. Empty if Mobilerun gave no reason."""
    return f" {says(reason)}" if reason else ""


def account_notice(turn: Turn, problem: str) -> str:
    return f"{people(turn.requesters, 'and') if turn.requesters else ''} ⛔ {ACCOUNT[problem]}".lstrip()


def footer(turn: EndedTurn) -> list[Block]:
    return [blocks.context(_line(turn))]


def message(task: Task, turn: EndedTurn) -> Content:
    stopper = turn.stopped_by if turn.result.outcome == "aborted-fe" else None
    pings = [person for person in turn.requesters if person != stopper] if _notifies(turn) else []
    line = _line(turn, continuable=task.continuable == turn.id)
    line = f"{people(pings, 'and')} {line}" if pings else line
    shown = [
        *_sources(turn.reply.sources),
        blocks.section(line) if pings or failed(turn.result.outcome) else blocks.context(line),
        *(blocks.context(says(reason)) for reason in turn.reasons[-_MOST_REASONS:]),
    ]
    if turn.reply.incomplete:
        shown.append(blocks.context("⚠️ This reply may be incomplete: Mobilerun's history no longer holds all of it."))
    if task.continuable == turn.id:
        shown.append(blocks.actions([buttons.element("Continue", task.key, buttons.Continue("continue", turn.id))]))
    # The reply is right above in the thread, but a notification shows nothing else.
    return Content(f"{line}\n{last_words(turn.result)}".rstrip(), shown)


def last_words(result: Result) -> str:
    words = " ".join(markdown.without_marks(result.last_words).split())
    return f"“{quoted(words, 4 * LAST_WORDS_CHARS)}”" if words else ""


def _notifies(turn: EndedTurn) -> bool:
    return failed(turn.result.outcome) or turn.seconds >= NOTIFY_AFTER_S


def _line(turn: EndedTurn, *, continuable: bool = False) -> str:
    outcome, took = turn.result.outcome, duration(turn.seconds)
    if outcome == "completed":
        line = _DECLINED[turn.result.declined].format(took=took) if turn.result.declined else f"✅ Done in {took}"
        return line + (", before it could be stopped" if turn.stopped_by else "")
    if outcome == "aborted-fe":
        who = f"by {people([turn.stopped_by])}" if turn.stopped_by else "outside Slack"
        return f"⏹️ Stopped {who} after {took}. What was already done stays done."
    if outcome not in _OUTCOMES:
        return f"⚠️ This turn ended as “{quoted(outcome, 60)}” after {took}. Check what it did."
    happened, advice = _OUTCOMES[outcome]
    return f"{happened.format(took=took)} {advice if continuable else ''}".rstrip()


def _sources(sources: dict[str, str]) -> list[Block]:
    lines: list[str] = []
    for url, title in list(sources.items())[:_MOST_SOURCES]:
        line = "• " + blocks.link(url, blocks.clip(" ".join(title.split()) or url, 80))
        if limits.size("\n".join([*lines, line])) < limits.SECTION_SIZE - 100:
            lines.append(line)
    if len(lines) < len(sources):
        lines.append(f"and {count(len(sources) - len(lines), 'other')}")
    return [blocks.context("\n".join(["*Sources*", *lines]))] if sources else []
