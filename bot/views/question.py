"""Question cards. An open one never changes, because redrawing it would wipe what someone has entered."""

from collections.abc import Iterator

from bot.core.ask import Question
from bot.core.card import Card, ClosedUndecided
from bot.core.rules.deciding import chosen
from bot.core.task import Task
from bot.slack import blocks, buttons, limits
from bot.slack.blocks import Block
from bot.slack.outbox.wanted import Content
from bot.views import card_outcome
from bot.views.format import people, quoted

NO_OPTION = "none"
_READABLE_ON_A_PHONE = 28
_LABEL_SIZE = 40


def field(kind: str, index: int) -> str:
    """The id of question `index`'s select (`pick`), list of option numbers (`numbers`) or free text (`text`)."""
    return f"{kind}:{index}"


def as_text(card: Card) -> str:
    return blocks.clip("\n".join(question.text for question in card.ask.questions), limits.SECTION_SIZE)


def messages(task: Task, card: Card) -> list[Content]:
    """One message, or several if the card is more than Slack takes in one."""
    notification = f"Question: {quoted(card.ask.questions[0].text)}"
    dismiss = buttons.element("Dismiss", task.key, buttons.Choice("dismiss", card.id))
    if card.state == ClosedUndecided("changed"):  # It may have been only half written.
        return [Content("Replaced", [blocks.section(card_outcome.line(card))])]
    if card.closed:
        return [Content(notification, _without_inputs(card, card_outcome.line(card)))]
    if stalled := card_outcome.stalled(card):
        again = _submit(task, card, 0, 0) if "answer" in card.choices(None) else dismiss
        return [Content(notification, [*_without_inputs(card, stalled), blocks.actions([again])])]
    pages = _pages(card)
    contents = []
    for number, (shown, indexes) in enumerate(pages, 1):
        part = f" (part {number} of {len(pages)})" if len(pages) > 1 else ""
        heading = blocks.section(f"💬 *The assistant asks*{part}")
        submit = [_submit(task, card, indexes[0], indexes[-1])] if indexes else []
        asked_of = f"For {people(card.requesters)}" if card.requesters else card_outcome.asked_by(card)
        asked = [blocks.context(asked_of)] if number == 1 else []
        contents.append(Content(notification, [heading, *shown, *asked, blocks.actions([*submit, dismiss])]))
    return contents


def _submit(task: Task, card: Card, first: int, last: int) -> Block:
    return buttons.element("Submit", task.key, buttons.Submit("answer", card.id, first, last), style="primary")


def _pages(card: Card) -> list[tuple[list[Block], list[int]]]:
    """Each page's blocks, and the questions whose inputs it holds."""
    pages: list[tuple[list[Block], list[int]]] = [([], [])]
    last_size = 0

    def add(piece: list[Block], size: int) -> None:
        nonlocal last_size
        if pages[-1][0] and not _fits(len(pages[-1][0]) + len(piece), last_size + size):
            pages.append(([], []))
            last_size = 0
        pages[-1][0].extend(piece)
        last_size += size

    for index, question in enumerate(card.ask.questions):
        wording = list(blocks.text_sections(_wording(question, index, len(card.ask.questions))))
        inputs = list(_inputs(question, index))
        whole = wording + inputs
        if _fits(len(whole), size := _size(whole)):
            add(whole, size)
        else:
            for piece in [*([section] for section in wording), inputs]:
                add(piece, _size(piece))
        pages[-1][1].append(index)
    return pages


def _size(shown: list[Block]) -> int:
    return sum(map(limits.size, blocks.texts(shown)))


def _fits(block_count: int, size: int) -> bool:
    return block_count <= limits.MESSAGE_BLOCKS - 3 and size <= limits.MESSAGE_SIZE - 500


def _has_select(question: Question) -> bool:
    return 0 < len(question.options) < limits.SELECT_OPTIONS


def _numbered(question: Question) -> bool:
    """Whether the options must be written out, because a select would cut or lack part of them."""
    cut = any(
        len(option.label) > _READABLE_ON_A_PHONE or limits.size(option.label) > limits.OPTION_SIZE
        for option in question.options
    )
    return cut or not _has_select(question) or any(option.description for option in question.options)


def _wording(question: Question, index: int, total: int) -> str:
    heading = question.header if question.header != question.text else ""
    text = (
        ": ".join(filter(None, [heading, question.text.strip()]))
        or "The assistant needs an answer, but did not say to what."
    )
    lines = [f"Question {index + 1} of {total} · {text}" if total > 1 else text]
    if _numbered(question):
        for number, option in enumerate(question.options, 1):
            lines.append(f"{number}. {option.label}" + (f" — {option.description}" if option.description else ""))
    return "\n".join(lines)


def _inputs(question: Question, index: int) -> Iterator[Block]:
    if _has_select(question):
        numbered = _numbered(question)
        labels = [
            blocks.clip(f"{number}. {option.label}", _LABEL_SIZE) if numbered else option.label
            for number, option in enumerate(question.options, 1)
        ]
        options = [{"text": blocks.plain(label), "value": str(number)} for number, label in enumerate(labels, 1)]
        if question.custom and not question.multiple:  # iOS cannot clear a single select.
            options.append({"text": blocks.plain("(none of these)"), "value": NO_OPTION})
        select = {"type": "multi_static_select" if question.multiple else "static_select", "options": options}
        yield _input("pick", index, "Choose any" if question.multiple else "Choose one", select)
    elif question.options:
        label = "Numbers of your choices" if question.multiple else "Number of your choice"
        yield _input("numbers", index, label, {"type": "plain_text_input"})
    if question.custom:
        label = "Or write your own" if question.options else "Your answer"
        yield _input("text", index, label, {"type": "plain_text_input", "multiline": not question.options})


def _input(kind: str, index: int, label: str, element: Block) -> Block:
    ident = field(kind, index)
    return {"type": "input", "block_id": ident, "label": blocks.plain(label), "element": element | {"action_id": ident}}


def _without_inputs(card: Card, heading: str) -> list[Block]:
    answers = card.decision.answers if card.decision else ()
    size = max(2500 // len(card.ask.questions), 100)
    entries = [
        blocks.clip(question.text, size) + (f"\n→ {blocks.clip(chosen(answers[index]), size)}" if answers else "")
        for index, question in enumerate(card.ask.questions)
    ]
    return [blocks.section(heading), *blocks.text_sections(blocks.clip("\n\n".join(entries), 8000))]
