"""The words for each of a task's notices."""

from bot.core import notices
from bot.slack import blocks
from bot.slack.outbox.wanted import Content
from bot.views import card_outcome, endings
from bot.views.format import count, people, quoted

_NEWS = {
    "session_replaced": (
        "🔄 Mobilerun no longer has this task's session, so I'm starting a new one. It gets this thread as "
        "background, and is told to verify before it repeats anything."
    ),
    "context_limit": (
        "⚠️ This session has used up its context, so the assistant can't take in more. "
        "Mention me with `new` for a fresh one."
    ),
    "will_not_resume": "⏹️ If Mobilerun goes on with that turn after all, I'll stop it.",
    "hold_expired": "Nobody confirmed the request above for a week, so I dropped it.",
}
_UNDELIVERED = {
    "expired": "It couldn't be delivered within two minutes, so it needs a fresh tap.",
    "unverified": (
        "For two minutes Mobilerun would not show that the request still stands as the card has it, "
        "so it needs a fresh tap."
    ),
    "unread": (
        "I may have missed a `stop`, and for two minutes Slack would not let me read the thread, "
        "so it needs a fresh tap."
    ),
    "restored": "The bot was restored from a backup meanwhile, so it needs a fresh tap.",
    "no-always": "Mobilerun doesn't accept Always for this action. Choose Allow once or Reject.",
    "refused": "Mobilerun refused it. Try again, or say `stop`.",
    **endings.ACCOUNT,
}
_UNREACHABLE = {
    "not_in_channel": "I'm not in that channel. Invite me with `/invite`, then ask again.",
    "channel_not_found": "I'm not in that conversation. Invite me with `/invite`, or ask me here.",
    "is_archived": "That channel is archived. Ask me in another one.",
    "thread_not_found": "Its first message was deleted.",
}


def markup(topic: notices.Topic, link: str) -> str:
    match topic:
        case notices.Remark():
            return topic.markup
        case notices.News():
            return _NEWS[topic.kind]
        case notices.Cancelled(may_have_arrived=False):
            messages = count(topic.messages, "waiting message")
            return f"⏹️ {people([topic.by])} cancelled {messages}, which the assistant won't get."
        case notices.Cancelled():
            return (
                f"⏹️ {people([topic.by])} cancelled {count(topic.messages, 'message')} that may have reached the "
                "assistant already. I won't send anything again, but check what was done."
            )
        case notices.Reopened():
            return (
                f"⚠️ {people([topic.by])} your {card_outcome.CHOSE[topic.verdict]} did not go through, and "
                f"<{link}|the card> is still open. {_UNDELIVERED[topic.why]}{endings.in_mobileruns_words(topic.reason)}"
            )
        case notices.Stalled():
            return (
                f"⚠️ {people([topic.by])} Nothing shows that Mobilerun has acted on your "
                f"{card_outcome.CHOSE[topic.verdict]}. Send it again from <{link}|the card>, or stop the task."
            )
        case notices.Unreachable():
            return (
                f"⚠️ I can't post in <{link}|your task's thread>, so I stopped the task. {why_unreachable(topic.code)}"
            )
        case notices.SetAside():
            return (
                f"⚠️ I keep failing on <{link}|your task>, so I have set it aside: I'm asking Mobilerun to stop "
                "its turn, and will allow nothing more in it. Check what was done, and tell whoever runs the bot."
            )


def why_unreachable(code: str) -> str:
    return _UNREACHABLE.get(code, f"Slack said `{quoted(code)}`. Ask me in another thread, or here.")


def paragraphs(text: str) -> Content:
    return Content(text.partition("\n")[0], [blocks.section(paragraph) for paragraph in text.split("\n\n")])
