"""What a person is told, in private, when something that they did had no effect."""

from collections.abc import Sequence

from bot.core.refusal import Reason, Refusal
from bot.views import card_outcome, endings, notes
from bot.views.format import count, people, quoted

_WORDS = {
    Reason.NOT_HERE: (
        "I'm not set up to take tasks here. Whoever runs the bot can add this place to `ALLOWED_CHANNELS`."
    ),
    Reason.MAY_NOT_ASK: "You're not on the list of people who may give me tasks. Ask {approvers} to add you.",
    Reason.MAY_NOT_STEER: "Only {people_or_approvers} can do that in this task.",
    Reason.NOT_AN_APPROVER: "Only {people} can approve or reject this.",
    Reason.MAY_NOT_VIEW: "The full request may hold secrets, so only {people} can open it.",
    Reason.OWN_REQUEST: "You asked for this, so someone else must approve it: {people}. You can still reject it.",
    Reason.ALREADY_ENDORSED: "You've already approved this. It needs a second person.",
    Reason.NOT_YOUR_REJECTION: "Only {people}, who rejected this, can give the reason.",
    Reason.NOT_YOUR_REQUEST: "Only {people}, who asked for this, can send the reason on.",
    Reason.NOT_YOUR_MESSAGE: "Only the author of that message can use it as their answer.",
    Reason.LOOKUP_FAILED: "Slack wouldn't tell me whether you may do that, so I did nothing. Try again in a moment.",
    Reason.COMMAND_MISSED: "I missed your command when you wrote it, so I haven't run it. Send it again if need be.",
    Reason.NOT_OFFERED: "That choice isn't available for this request. Use one of the card's other buttons.",
    Reason.TOO_LATE: "That card is already closed, so your tap did nothing.",
    Reason.CHANGED: "The assistant has changed that request, so your tap did nothing. Read its new card.",
    Reason.STOPPING: "This task is being stopped, so that did nothing.",
    Reason.OLD_BUTTON: "That button belongs to something that has already ended, so it did nothing.",
    Reason.ALTERED_BUTTON: "That button doesn't match its message as it is now, so it did nothing.",
    Reason.JUST_MOVED: (
        "The cards on Home moved just as you tapped, so nothing was approved. Check the card and tap again."
    ),
    Reason.NO_MODAL: "Slack didn’t open that in time. Tap it again.",
    Reason.SET_ASIDE: "I can't work on this task any more, so that did nothing. Ask me in a new thread.",
    Reason.WENT_WRONG: (
        "Something went wrong on my side, and that was not done. Try again, or tell whoever runs the bot."
    ),
    Reason.UNANSWERED: (
        "Nothing was sent yet: question {number} (“{question}”){more} still needs an answer. "
        "What you've filled in is kept."
    ),
    Reason.BAD_NUMBERS: "For question {number}, enter {numbers} from 1 to {options}. What you've filled in is kept.",
    Reason.NOT_AN_OPTION: (
        "This question takes only its listed options, and your message isn't one of them. Answer on the card."
    ),
    Reason.TOO_LONG: (
        "That message has {length:,} characters, and I take up to {limit:,}, so it wasn't sent. Attach it as a file."
    ),
    Reason.TOO_MANY_WAITING: (
        "{limit} messages are already waiting in this thread, so that one wasn't taken. "
        "Send it again once they've gone."
    ),
    Reason.TOO_MUCH_WAITING: (
        "The messages that wait in a thread may hold {limit:,} characters together, so that one wasn't taken. "
        "Send it again once the others have gone, or attach it as a file."
    ),
    Reason.TOO_FAST: (
        "I take up to {limit} requests a minute from one person, so that one wasn't taken. Send it again shortly."
    ),
    Reason.ROOT_GONE: "This thread has lost its first message, so I can’t reply in it. Ask me in a new one.",
    Reason.STOPPED_MEANWHILE: "A message of yours reached me after a later `stop` in its thread, so I didn't send it.",
    Reason.REST_NOT_SENT: (
        "I took that as a stop, so the assistant didn't get the rest of it. Send that again if it should."
    ),
    Reason.MENTION_ME: (
        "Others have joined this thread, so I left that message alone. Mention me when it's meant for me."
    ),
    Reason.OPEN_WITH_ME: (
        "That message opens with someone else's name, so I left it alone. Start with mine if it's meant for me."
    ),
    Reason.USE_THE_BUTTONS: (
        "A reply here decides nothing. Use the card's buttons, or send me a new message to start a task."
    ),
    Reason.HELP: notes.HELP,
    Reason.NO_TASK: "There's no task in this thread. Use that command in the thread of the task that you mean.",
    Reason.NO_SESSION: "This task has no session at the moment. The next request starts one.",
    Reason.NOTHING_TO_STOP: "Nothing is running in this thread.",
    Reason.NOTHING_OF_YOURS: "None of your tasks is running.",
    Reason.STOP_FIRST: "This task is still running. Say `stop` first, or wait for it to end.",
    Reason.MOBILERUN_FAILED: "Mobilerun didn't take that. Try again in a moment.",
    Reason.MAY_NOT_SEE_SCREENS: "A screen can show anything, so only approvers and full members may see one.",
    Reason.NO_SUCH_PHONE: "The Mobilerun account has no phone that matches “{phone}”. `/mobilerun devices` lists them.",
    Reason.PHONE_NOT_RUNNING: "{phone} isn't running (its state is “{state}”), so it has no screen to show.",
    Reason.NO_PHONE_RUNNING: "No phone is running, so there is no screen to show. `/mobilerun devices` lists them.",
    Reason.PICK_A_PHONE: "Choose a phone first, then press Show screen.",
    Reason.TOO_MANY_PHONES: "I can list up to {limit:,} phones, and there are more. `screen: name` finds one.",
    Reason.NO_DEVICE_SCOPE: (
        "The bot's API key may not list phones or capture their screens. "
        "The Mobilerun account's owner must give it that scope."
    ),
    Reason.NO_PICTURE: "Mobilerun's answer was no picture, or was over {limit} MB. Try again in a moment.",
    Reason.PICTURE_MISSED: "I was away when you asked for that screen, so I took no picture. Ask again for one.",
    Reason.TOO_MANY_PICTURES: "I take up to {limit} pictures a minute for one person. Ask again shortly.",
    Reason.FILE_NOT_SHARED: "Slack didn't confirm the file that I sent you (`{code}`). If it isn't there, ask again.",
    Reason.MAY_NOT_AUDIT: "Only an operator who is a full member of this workspace can have the audit trail.",
    Reason.AUDIT_TOO_LARGE: "That month's audit trail is over {limit} MB. Use `mobilerun-slack audit` on the server.",
    Reason.NO_SUCH_MONTH: "“{typed}” is not this month or an earlier one. Write it as `{example}`, or `last month`.",
}


def words(refusal: Refusal, approvers: Sequence[str]) -> str:
    facts = {name: quoted(fact, 80) if isinstance(fact, str) else fact for name, fact in refusal.facts.items()}
    match refusal.reason, facts:
        case Reason.TOO_LATE, {"verdict": str(verdict)}:
            chose = card_outcome.CHOSE[verdict]
            return f"{people(refusal.people, 'and')} already chose {chose}, so your tap did nothing."
        case Reason.ACCOUNT, {"problem": str(problem)}:
            return endings.ACCOUNT[problem]
        case Reason.UNANSWERED, {"more": int(more)}:
            facts["more"] = f", like {count(more, 'other')}," if more else ""
    said = _WORDS[refusal.reason].format(
        people=people(refusal.people),
        approvers=people(approvers),
        people_or_approvers=people(list(dict.fromkeys([*refusal.people, *approvers]))),
        **facts,
    )
    return said + endings.in_mobileruns_words(str(refusal.facts.get("said", "")))
