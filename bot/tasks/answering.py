"""Taps on a question. The inputs are read only now, on Submit."""

import re

from bot.assistant.cards import Answer, Question
from bot.slack import markup
from bot.slack.events import Tapped
from bot.state import Card, Decision
from bot.tasks import cards, stopping
from bot.tasks.refusal import Refusal
from bot.tasks.thread import Thread
from bot.views import notes, question


async def answer(thread: Thread, tap: Tapped) -> None:
    card = await cards.still_open(thread, tap)
    await stopping.check_may_steer(thread, tap.user)
    if not card.ask.questions:
        raise Refusal(notes.NOT_OFFERED, "the card is not a question")
    if tap.action == "dismiss":
        cards.decided(thread, card, tap, "dismiss", [tap.user])
    elif tap.action == "use_message":
        await _use_message(thread, tap, card)
    else:
        _use_inputs(thread, tap, card)


def _use_inputs(thread: Thread, tap: Tapped, card: Card) -> None:
    cards.check_undecided(card)
    _, first, last = tap.ref.split(":")
    entered = {index: _entered(card, index, tap.inputs) for index in range(int(first), int(last) + 1)}
    if blank := [question.name(card, index) for index, given in entered.items() if not given]:
        raise Refusal(notes.unanswered(blank))
    # A card that is spread over several messages is submitted part by part.
    card.answers |= entered
    thread.task.add_askers(tap.user)
    thread.changed()
    if others := [question.name(card, index) for index in range(len(card.ask.questions)) if index not in card.answers]:
        raise Refusal(notes.unanswered(others))
    _submit(thread, tap, card)


async def _use_message(thread: Thread, tap: Tapped, card: Card) -> None:
    task = thread.task
    request = next((request for request in task.waiting if request.post.ts == tap.ref.partition(":")[2]), None)
    if not request:
        raise Refusal(notes.OLD_BUTTON, "the message was no longer waiting")
    if request.post.user != tap.user:
        raise Refusal(notes.NOT_YOUR_MESSAGE, "another person's message")
    text = markup.to_plain(
        request.post.text, await thread.services.directory.names(markup.mentioned(request.post.text))
    )
    asked = card.ask.questions[0]
    labels = [option.label for option in asked.options if option.label.strip().casefold() == text.casefold()]
    if not labels and not asked.custom:
        raise Refusal(notes.NOT_AN_OPTION)
    cards.check_undecided(card)
    card.answers = {0: [{"label": labels[0]} if labels else {"custom": text}]}
    _submit(thread, tap, card).message = request
    task.add_askers(tap.user)
    task.waiting = [other for other in task.waiting if other is not request]


def _submit(thread: Thread, tap: Tapped, card: Card) -> Decision:
    chosen = "; ".join(question.chosen(given) for _, given in sorted(card.answers.items()))
    return cards.decided(thread, card, tap, "answer", [tap.user], chosen)


def _entered(card: Card, index: int, inputs: dict[str, list[str]]) -> Answer:
    asked = card.ask.questions[index]
    picked = [value for value in inputs.get(question.field("pick", index), []) if value != question.NO_OPTION]
    picked += re.findall(r"[^\s,;#.]+", " ".join(inputs.get(question.field("numbers", index), [])))
    if not all(_is_option(asked, value) for value in picked) or (len(picked) > 1 and not asked.multiple):
        raise Refusal(notes.bad_numbers(question.name(card, index), len(asked.options), asked.multiple))
    given = [{"label": asked.options[number - 1].label} for number in dict.fromkeys(map(int, picked))]
    if asked.custom and (text := "".join(inputs.get(question.field("text", index), [])).strip()):
        return [given[0] | {"custom": text}] if given and not asked.multiple else [*given, {"custom": text}]
    return given


def _is_option(asked: Question, value: str) -> bool:
    return value.isdecimal() and 1 <= int(value) <= len(asked.options)
