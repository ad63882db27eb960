"""Short things that handlers and workers say, already worded."""

from collections.abc import Sequence

from bot.core.card import Verdict
from bot.core.post import Post
from bot.core.task import Phase
from bot.slack import blocks, markup
from bot.views import card_outcome
from bot.views.format import people, quoted

HELP = (
    "Tell me what to do on a phone, and I'll work on it in a thread. Each thread is one task.\n"
    "In a task's thread, mention me with just one of these:\n"
    "`status` · `stop` · `new` (fresh session) · `pin` · `unpin` · `rename: title` · `archive`\n"
    "Anywhere: `devices` lists the phones, and `screen` or `screen: name` sends you a picture of one.\n"
    "`/mobilerun &lt;task&gt;` opens a thread, and `/mobilerun` lists your tasks.\n"
    "`/mobilerun usage` shows what was spent this month, and `/mobilerun audit` sends an operator the audit trail."
)
YOUR_TASKS = "Your tasks"
OPENING_MODAL = "Opening…"
CONTEXT_MISSING = "⚠️ I couldn't read this thread, so the assistant lacks some or all of what came before your message."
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


def still_delivering(verdict: Verdict) -> str:
    return f"I have your {card_outcome.CHOSE[verdict]}, but Mobilerun hasn't taken it yet. I'll keep trying."


def opening(request: Post) -> str:
    _, *words = markup.to_plain(request.text, {}).split()  # The first word addresses the bot.
    return f"{people([request.user])} asks: {blocks.escape(blocks.clip(' '.join(words), 2500))}"


def not_opened(why: str) -> str:
    return f"⚠️ I couldn't open a thread for your task. {why}"


def command_missed(text: str) -> str:
    return f"I was away when you asked for “{quoted(text)}”, and haven't started it. Ask again if you still want it."


def app_request_unusable(limit: int) -> str:
    return f"⚠️ I haven't started this: a request must say what to do, in up to {limit:,} characters."


def app_too_fast(limit: int) -> str:
    return f"⚠️ I haven't started this: one app can start {limit} tasks an hour."


def history_too_large(limit_mb: int) -> str:
    return (
        f"⚠️ The end of this session's history is over {limit_mb} MB, which is more than I can read. "
        "Once nothing is running, mention me with `new` to go on in a fresh session."
    )


def renamed(title: str) -> str:
    return f"✏️ Renamed to “{quoted(title, 400)}”."


def resting(phase: Phase | None) -> str:
    if phase == "needs a person":
        return "✋ A request above is waiting for its author to confirm it."
    return f"Nothing is running. Last turn: {phase or 'none'}."


def report(state: str, cost: str) -> str:
    return f"{state}\nCost so far: {cost}"


def omitted(omissions: Sequence[str]) -> str:
    return f"ℹ️ For the assistant, I {'; '.join(omissions)}. Tell it yourself if that matters." if omissions else ""


def files_passed(names: Sequence[str], failures: Sequence[tuple[str, str]]) -> str:
    lines = [f"📎 Passed to the assistant: {', '.join(quoted(name, 80) for name in names)}"] if names else []
    return "\n\n".join(lines + [f"⚠️ Not passed on: {quoted(name, 80)}, because {why}." for name, why in failures[:30]])


def file_as_link(name: str, url: str) -> str:
    if url.startswith("data:"):
        return f"⚠️ The assistant's file {quoted(name, 80)} is empty or damaged."
    return f"📎 {quoted(name, 80)}: {blocks.link(url, blocks.clip(url, 200))}"


def file_not_shared(name: str, why: str) -> str:
    return f"⚠️ I couldn't attach the assistant's file {quoted(name, 80)}, because {why}."
