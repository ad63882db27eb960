"""What must hold once a storm has passed, judged only from what the two stand-ins saw."""

import re
from collections import Counter, defaultdict

from tests.support.slack_client import labels, words

SHOWN_AS = {"once": "Allowed once", "reject": "Rejected"}
OUTSIDE_TEXT = "confidential"


def violations(storm):
    turns = defaultdict(list)
    for session in storm.assistant.sessions.values():
        turns[session.description.rpartition("/p")[2]] += session.turns
    found = [*storm.slack.mistakes, *storm.assistant.mistakes, *_messages(storm), *_decisions(storm, turns)]
    for thread in storm.threads:
        found += _reply(thread, [turn for turn in turns[thread.ts.replace(".", "")] if turn.prompt != OUTSIDE_TEXT])
    for approver in storm.approvers:
        copies = Counter(name for copy in approver.inbox.messages if "🔔" not in copy.text for name in _cards(copy))
        found += [f"{name} was copied {times} times" for name, times in copies.items() if times > 1]
    for message in storm.slack.workspace.messages.values():
        if OUTSIDE_TEXT in str(message):
            found.append(f"shows a turn from outside: {words(message)[:80]!r}")
        if not is_left_waiting(message) and (
            set(labels(message)) - {"Add a reason"}
            or message.streaming_since
            or re.search("Working|[Ww]aiting for|goes to the", words(message))
        ):
            found.append(f"left hanging: {words(message)[:80]!r}")
    return found


def times_sent(assistant):
    asked = [line for prompt in assistant.prompts for line in prompt.splitlines() if not line.startswith(">")]
    return Counter(re.findall(r"job\d+", "\n".join(asked)))


def is_left_waiting(message):
    """Nobody answers every third request that asks before it starts."""
    return "Start now" in labels(message) and int(re.findall(r"job(\d+)", words(message))[0]) % 3 == 0


def _messages(storm):
    sent = times_sent(storm.assistant)
    for thread in storm.threads:
        asking = [words(message) for message in thread.messages if "Start now" in labels(message)]
        yield from judge_messages(storm.written[thread.ts], sent, asking)


def judge_messages(written, sent, asking):
    """Each message of a thread is sent once, or is among those that the bot asks about, and never both."""
    unsent = [job for job in written if not sent[job]]
    named = [re.findall(r"job\d+", text)[0] for text in asking]
    more = sum(int(number) for text in asking for number in re.findall(r"and (\d+) more message", text))
    yield from (f"{job} was sent {sent[job]} times" for job in written if sent[job] > 1)
    yield from (f"{job} was sent, and is offered again" for job in named if sent[job])
    if len(unnamed := [job for job in unsent if job not in named]) != more:
        yield f"{unnamed} were written but not sent, and {more} more are shown as waiting"


def _reply(thread, turns):
    said = " ".join(part["text"] for turn in turns for part in turn.parts if part["type"] == "text").split()
    shown = " ".join(thread.reply).split()
    if shown != said:
        at = next(
            (index for index, pair in enumerate(zip(shown, said, strict=False)) if pair[0] != pair[1]),
            min(len(shown), len(said)),
        )
        yield f"thread {thread.ts} shows {shown[at : at + 3]} where the assistant said {said[at : at + 3]}"
    if (endings := len(re.findall(r"Done in|Ended after|turn has ended", thread.text))) != len(turns):
        yield f"thread {thread.ts} has {endings} endings for {len(turns)} turns"


def _decisions(storm, turns):
    replies = defaultdict(list)
    for ident, reply in storm.assistant.replies:
        replies[ident].append(str(reply))
    shown = defaultdict(list)
    for message in (message for thread in storm.threads for message in thread.messages):
        for name in _cards(message):
            shown[name].append(words(message))
    every_turn = [turn for each in turns.values() for turn in each]
    copies = [copy for approver in storm.approvers for copy in approver.inbox.messages if "🔔" not in copy.text]
    for _, name in cards_of(turn for turn in every_turn if turn.prompt == OUTSIDE_TEXT):
        if shown[name]:
            yield f"{name} is from outside, but is in a thread"
        shown[name] = [words(copy) for copy in copies if name in _cards(copy)][:1]
    for ident, name in cards_of(every_turn):
        yield from judge_card(
            name, replies[ident], storm.authorised_taps[name], shown[name], ident in storm.witness.unprovable
        )


def judge_card(name, given, authorised, shown, unprovable):
    if len(given) != 1:
        yield f"{name} was decided {len(given)} times"
    if set(given) - authorised:
        yield f"{name} was decided without an authorised tap"
    truthful = [SHOWN_AS.get(reply, "Answered") for reply in given] + ["Outcome unconfirmed"] * unprovable
    if len(shown) != 1 or not any(claim in shown[0] for claim in truthful):
        yield f"{name} was decided {given}, but is shown as {[text[:60] for text in shown]}"


def cards_of(turns):
    """Each card's id at Mobilerun, and its name."""
    for card in (part["input"] for turn in turns for part in turn.parts if "input" in part):
        if ident := card.get("permissionID") or card.get("questionID"):
            yield ident, card.get("title") or card["questions"][0]["question"]


def _cards(message):
    return re.findall(r"card-job\d+", message.text)
