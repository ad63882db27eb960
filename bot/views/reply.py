"""A turn's text as messages."""

from collections.abc import Iterator

from bot.slack import markdown
from bot.slack.outbox.wanted import Prose, Wanted
from bot.state import Place, Turn
from bot.views import endings


def key(turn: Turn, place: Place) -> str:
    return f"text:{turn.id}:{place.start}"


def cut_at(places: list[Place], text: str, offset: int) -> list[Place]:
    """The places, with a new message starting at `offset`."""
    last = places[-1]
    if offset <= last.start:
        return places
    lead = markdown.lead_after(markdown.page(last.lead, text[last.start : offset]))
    return [*places, Place(start=offset, lead=lead)]


def with_room(places: list[Place], text: str) -> list[Place]:
    """The places, with as many more as the text needs."""
    while places and (cut := markdown.next_cut(places[-1].lead, text[places[-1].start :])):
        places = cut_at(places, text, places[-1].start + cut)
    return places


def messages(turn: Turn, text: str) -> Iterator[tuple[int, Wanted]]:
    """Each message with its offset. One whose text is not known at present is left as it stands."""
    for place, following in zip(turn.places, [*turn.places[1:], None], strict=False):
        body = text[place.start : following.start if following else None]
        source = markdown.page(place.lead, body)
        prose = Prose(
            source,
            end=place.start + len(body.rstrip()),
            sealed=bool(following or turn.ending),
            last=not following,
            reader=turn.askers[0] if turn.askers else None,
            footer=endings.footer(turn) if turn.ending and turn.ending.as_footer and not following else [],
        )
        yield place.start, Wanted(key(turn, place), prose if source else None)
