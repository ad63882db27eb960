"""Reads an answer from a question's inputs, which happens only on Submit, or from a typed message."""

import re

from bot.core.ask import Answer, Question
from bot.core.card import Card
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.core.rules.deciding import unanswered
from bot.slack import buttons, markup
from bot.slack.directory import Directory
from bot.views import question


def from_inputs(card: Card, button: buttons.Submit, inputs: dict[str, list[str]]) -> dict[int, Answer]:
    if card.as_offered and card.as_offered.stalled:  # The card has no inputs then: it sends the same answer again.
        return {}
    indexes = range(len(card.ask.questions))[button.first : button.last + 1]
    entered = {index: _entered(card.ask.questions[index], index, inputs) for index in indexes}
    if blank := [index for index, given in entered.items() if not given]:
        raise unanswered(card, blank)
    return entered


async def from_message(card: Card, post: Post, directory: Directory) -> Answer:
    text, asked = markup.to_plain(post.text, await directory.names(markup.mentioned(post.text))), card.ask.questions[0]
    labels = [option.label for option in asked.options if option.label.strip().casefold() == text.casefold()]
    if not labels and not asked.custom:
        raise Refusal(Reason.NOT_AN_OPTION)
    return [{"label": labels[0]} if labels else {"custom": text}]


def _entered(asked: Question, index: int, inputs: dict[str, list[str]]) -> Answer:
    picked = [value for value in inputs.get(question.field("pick", index), []) if value != question.NO_OPTION]
    picked += re.findall(r"[^\s,;#.]+", " ".join(inputs.get(question.field("numbers", index), [])))
    if not all(_is_option(asked, value) for value in picked) or (len(picked) > 1 and not asked.multiple):
        numbers = "numbers" if asked.multiple else "one number"
        raise Refusal(Reason.BAD_NUMBERS, number=index + 1, numbers=numbers, options=len(asked.options))
    given = [{"label": asked.options[number - 1].label} for number in dict.fromkeys(map(int, picked))]
    if asked.custom and (text := "".join(inputs.get(question.field("text", index), [])).strip()):
        return [given[0] | {"custom": text}] if given and not asked.multiple else [*given, {"custom": text}]
    return given


def _is_option(asked: Question, value: str) -> bool:
    return value.isdecimal() and 1 <= int(value) <= len(asked.options)
