"""Short things that the bot says, in the thread or in private."""

from collections.abc import Sequence

from bot.policy import Terms
from bot.slack import blocks, markup
from bot.slack.events import Post
from bot.state import Verdict
from bot.views import closures
from bot.views.spelling import count, people, quoted

HELP = (
    "Tell me what to do on a phone, and I'll work on it in a thread. Each thread is one task.\n"
    "In a task's thread, mention me with just one of these:\n"
    "`status` · `stop` · `new` (fresh session) · `pin` · `unpin` · `rename: title` · `archive`\n"
    "`/mobilerun <task>` opens a thread, and `/mobilerun` lists your tasks."
)
MENTION_ME = "Others have joined this thread, so I left that message alone. Mention me when it's meant for me."
OPEN_WITH_ME = "That message opens with someone else's name, so I left it alone. Start with mine if it's meant for me."
NOT_HERE = "I'm not set up to take tasks here. Whoever runs the bot can add this place to `ALLOWED_CHANNELS`."
LOOKUP_FAILED = "Slack wouldn't tell me whether you may do that, so I did nothing. Try again in a moment."
WENT_WRONG = "Something went wrong on my side, and that was not done. Try again, or tell whoever runs the bot."
ROOT_GONE = "This thread has lost its first message, so I can’t reply in it. Ask me in a new one."
NO_MODAL = "Slack didn’t open the full request in time. Tap it again."
YOUR_TASKS = "Your tasks"
JUST_MOVED = "The cards on Home moved just as you tapped, so nothing was approved. Check the card and tap again."
STOPPED_MEANWHILE = "Slack delivered a message of yours late, after a `stop` in its thread, so I didn't send it."
USE_THE_BUTTONS = "A reply here decides nothing. Use the card's buttons, or send me a new message to start a task."
NO_TASK = "There's no task in this thread. Use that command in the thread of the task that you mean."
NO_SESSION = "This task has no session at the moment. The next request starts one."
NOTHING_TO_STOP = "Nothing is running in this thread."
OLD_BUTTON = "That button belongs to something that has already ended, so it did nothing."
ALTERED_BUTTON = "That button doesn't match its message as it is now, so it did nothing."
STOP_FIRST = "This task is still running. Say `stop` first, or wait for it to end."
STOPPING = "This task is being stopped, so nothing more can be allowed or answered in it."
NOT_OFFERED = "That choice isn't available for this request. Use one of the card's other buttons."
ALREADY_ENDORSED = "You've already approved this. It needs a second person."
NOT_YOUR_MESSAGE = "Only the author of that message can use it as their answer."
NOT_AN_OPTION = "This question takes only its listed options, and your message isn't one of them. Answer on the card."
MOBILERUN_FAILED = "Mobilerun didn't take that. Try again in a moment."
NOBODY_CAN_APPROVE = "⚠️ Too few people may approve this under the bot's rules. Reject it, or say `stop`."
SESSION_REPLACED = (
    "🔄 Mobilerun no longer has this task's session, so I'm starting a new one. It gets this thread as "
    "background, and is told to verify before it repeats anything."
)
EXHAUSTED = (
    "⚠️ This session has used up its context, so the assistant can't take in more. Mention me "
    "with `new` for a fresh one."
)
CONTEXT_MISSING = "⚠️ I couldn't read this thread, so the assistant lacks some or all of what came before your message."
HOLD_EXPIRED = "Nobody confirmed the request above for a week, so I dropped it."
SESSION_CHANGED = {
    "new": "🆕 The next request in this thread starts a fresh session.",
    "archive": "🗄️ Archived. The next request in this thread starts a fresh session.",
    "pin": "📌 Pinned in Mobilerun.",
    "unpin": "Unpinned in Mobilerun.",
}
FILE_TROUBLE = {
    "too large": "it is larger than {limit} MB",
    "too many": "only {limit} files go with one request",
    "no content": "it is empty, or is not stored in Slack",
    "not the file": "Slack sent its login page or an error instead; the bot may lack the `files:read` scope",
    "no room": "the bot's temporary folder is full",
    "slack": "the transfer with Slack failed",
    "mobilerun": "the transfer with Mobilerun failed",
}
_UNREACHABLE = {
    "not_in_channel": "I'm not in that channel. Invite me with `/invite`, then ask again.",
    "channel_not_found": "I'm not in that conversation. Invite me with `/invite`, or ask me here.",
    "is_archived": "That channel is archived. Ask me in another one.",
    "thread_not_found": "Its first message was deleted.",
}


def may_not_ask(approvers: Sequence[str]) -> str:
    return f"You're not on the list of people who may give me tasks. Ask {people(approvers)} to add you."


def may_not_steer(askers: Sequence[str], approvers: Sequence[str]) -> str:
    return f"Only {people(list(dict.fromkeys([*askers, *approvers])))} can do that in this task."


def may_not_decide(terms: Terms) -> str:
    return f"Only {people(terms.approvers)} can approve or reject this."


def own_request(terms: Terms) -> str:
    return f"You asked for this, so someone else must approve it: {people(terms.approvers)}. You can still reject it."


def too_late(verdict: str | None, by: Sequence[str]) -> str:
    if verdict is None:
        return "That card is already closed, so your tap did nothing."
    return f"{people(by, 'and')} already chose {closures.CHOSE[verdict]}, so your tap did nothing."


def still_delivering(verdict: Verdict) -> str:
    return f"I have your {closures.CHOSE[verdict]}, but Mobilerun hasn't taken it yet. I'll keep trying."


def reopened(by: Sequence[str], verdict: Verdict, reason: str) -> str:
    return (
        f"⚠️ {people(by, 'and')} your {closures.CHOSE[verdict]} did not go through, and the card is still open. {reason}"
    )


TOO_OLD = "It couldn't be delivered within two minutes, so it needs a fresh tap."
NO_ALWAYS = "Mobilerun doesn't accept Always for this action. Choose Allow once or Reject."
NOT_TAKEN = "Mobilerun refused it. Try again, or say `stop`."


def unanswered(names: Sequence[str]) -> str:
    return f"Nothing was sent yet: {_some(names)} still needs an answer. What you've filled in is kept."


def bad_numbers(name: str, options: int, multiple: bool) -> str:
    return (
        f"For {name}, enter {'numbers' if multiple else 'one number'} from 1 to {options}. What "
        "you've filled in is kept."
    )


def too_long(length: int, limit: int) -> str:
    return (
        f"That message has {length:,} characters, and I take up to {limit:,}, so it wasn't sent. Attach it as a file."
    )


def too_many_waiting(limit: int) -> str:
    return (
        f"{limit} messages are already waiting in this thread, so that one wasn't taken. Send it "
        "again once they've gone."
    )


def too_fast(limit: int) -> str:
    return f"I take up to {limit} requests a minute from one person, so that one wasn't taken. Send it again shortly."


def dropped(by: str, messages: int) -> str:
    return f"⏹️ {people([by])} cancelled {count(messages, 'waiting message')}, which the assistant won't get."


def unreachable(reason: str, link: str | None) -> str:
    why = _UNREACHABLE.get(reason, f"Slack said `{quoted(reason)}`. Ask me in another thread, or here.")
    return (
        f"⚠️ I can't post in <{link}|your task's thread>, so I stopped the task. {why}"
        if link
        else f"⚠️ I couldn't open a thread for your task. {why}"
    )


def opening(request: Post) -> str:
    _, *words = markup.to_plain(request.text, {}).split()  # The first word addresses the bot.
    return f"{people([request.user])} asks: {blocks.escape(blocks.clip(' '.join(words), 2500))}"


def command_missed(text: str) -> str:
    return f"I was away when you asked for “{quoted(text)}”, and haven't started it. Ask again if you still want it."


def renamed(title: str) -> str:
    return f"✏️ Renamed to “{quoted(title, 400)}”."


def resting(phase: str | None) -> str:
    if phase == "needs a person":
        return "✋ A request above is waiting for its author to confirm it."
    return f"Nothing is running. Last turn: {phase or 'none'}."


def report(state: str, cost_usd: float | None) -> str:
    return f"{state}\nCost so far: {'not known' if cost_usd is None else f'${cost_usd:,.2f}'}"


def files_passed(names: Sequence[str], failures: Sequence[tuple[str, str]]) -> str:
    lines = [f"📎 Passed to the assistant: {', '.join(quoted(name, 80) for name in names)}"] if names else []
    return "\n\n".join(lines + [f"⚠️ Not passed on: {quoted(name, 80)}, because {why}." for name, why in failures[:30]])


def file_as_link(name: str, url: str) -> str:
    if url.startswith("data:"):
        return f"⚠️ The assistant's file {quoted(name, 80)} is empty or damaged."
    return f"📎 {quoted(name, 80)}: {blocks.link(url, blocks.clip(url, 200))}"


def file_not_shared(name: str, why: str) -> str:
    return f"⚠️ I couldn't attach the assistant's file {quoted(name, 80)}, because {why}."


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
