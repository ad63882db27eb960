"""An approval's parameters as readable lines."""

from bot.core.ask import Approval
from bot.slack import limits
from bot.slack.blocks import clip
from bot.views.format import count, visible
from bot.views.masking import MASK, Masker, leaves

CUT = "… [cut]"
_TITLE_SIZE, _NAME_SIZE, _VALUE_SIZE, _SHORT_VALUE_SIZE, _CUT_NOTE_SIZE = 500, 100, 500, 80, 80


def title(approval: Approval) -> str:
    """A title may repeat a secret from the parameters, and it travels in notifications."""
    return shortened(Masker(approval.params).hide(approval.title) or "Unnamed request", _TITLE_SIZE)


def summary(approval: Approval, size: int) -> str:
    """Masked, and cut to fit. Long values are shortened first, so that they cannot push others out of sight."""
    masker, given = Masker(approval.params), list(leaves(approval.params))
    shown = [(name, MASK) if secret else (masker.hide(name), masker.hide(value)) for name, value, secret in given]
    altered = sum(not leaf.secret and pair != (leaf.name, leaf.value) for leaf, pair in zip(given, shown, strict=True))
    note = _masking_note(masker.hide(approval.title) != approval.title, altered)
    return "\n".join([*_fitted(shown, size - limits.size(note) - 1), note] if note else _fitted(shown, size))


def shortened(text: str, size: int) -> str:
    return clip(visible(text[: size + 1]), size, CUT)


def in_full(approval: Approval) -> str:
    lines = [("Title", approval.title), ("Action", approval.action)]
    lines += [(name, value) for name, value, _ in leaves(approval.params)]
    return "\n".join(f"{visible(name)}: {visible(value)}" for name, value in lines)


def _masking_note(in_title: bool, other_values: int) -> str:
    """A PIN can equal the amount, and nobody should approve an amount without knowing that it is hidden."""
    places = (["the title"] if in_title else []) + ([count(other_values, "other value")] if other_values else [])
    return f"[Masking a secret also hid all or part of {' and '.join(places)}. See Full request.]" if places else ""


def _fitted(pairs: list[tuple[str, str]], size: int) -> list[str]:
    for value_size in (_VALUE_SIZE, _SHORT_VALUE_SIZE):
        lines, room = [], size - _CUT_NOTE_SIZE
        for name, value in pairs:
            line = f"{shortened(name, _NAME_SIZE)}: {shortened(value, value_size)}"
            if (room := room - limits.size(line) - 1) < 0:
                break
            lines.append(line)
        else:
            return lines
    return [*lines, f"[cut: {count(len(pairs) - len(lines), 'more line')} in the full request]"]
