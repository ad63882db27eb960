"""A turn's text as messages."""

from collections.abc import Iterator, Sequence

from bot.core.ids import TurnId, UserId
from bot.slack import markdown
from bot.slack.blocks import Block
from bot.slack.outbox.wanted import Prose, Wanted
from bot.views.layout import Layout


def messages(
    turn: TurnId, layout: Layout, text: str, reader: UserId | None = None, footer: Sequence[Block] = ()
) -> Iterator[tuple[int, Wanted]]:
    """Each message with its offset. One whose text is not known at present is left as it stands."""
    for segment in layout.retracted:
        nothing = Prose("", end=segment.start, sealed=True, last=False)
        yield segment.start, Wanted(segment.key(turn), nothing, ordered=False, post=False)
    for segment, following in zip(layout.segments, [*layout.segments[1:], None], strict=False):
        body = text[segment.start : following.start if following else None]
        source = markdown.page(segment.lead, body)
        prose = Prose(
            source,
            end=segment.start + len(body.rstrip()),
            sealed=following is not None or layout.ending_as_footer is not None,
            last=not following,
            reader=reader,
            footer=[] if following else list(footer),
        )
        yield segment.start, Wanted(segment.key(turn), prose if source else None)
