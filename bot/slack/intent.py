"""Messages that are not requests: one that says stop, and one that is not meant for the assistant."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from bot.slack.markup import mentioned


@dataclass(frozen=True)
class Stop:
    literal: bool
    """Whether the word stop itself was used. Any other, such as "cancel", may be the answer to a question."""
    rest: str
    """The markup that follows. Empty if that is only politeness, punctuation or emoji."""


@dataclass(frozen=True)
class _Clause:
    words: str
    """In lower case, each followed by a space."""
    start: int
    ended_by: str


def _any_of(phrases: str) -> str:
    """A pattern for one of these phrases, as a clause spells them."""
    longest_first = sorted((phrase.strip() for phrase in phrases.split(",")), key=len, reverse=True)
    return f"(?:(?:{'|'.join(longest_first)}) )"


def _run_of(*patterns: str) -> str:
    """Any number of them, with no backtracking. Not `*+`, which matches wrongly before Python 3.11.5."""
    return f"(?>(?:{'|'.join(patterns)})*)"


_SOMEONE = "@someone"
_POLITE = _any_of("please, pls, plz, kindly, sorry, for me")
_GREETING = _any_of("hey, hi, hello, yo, bot, mobilerun")
_THANKS = _any_of("thanks, thank you, thankyou, thank u, thx, thanx, tnx, ty, tysm, cheers, appreciated, appreciate it")
_BEFORE_STOP = _any_of(
    "no+, nope, oh+, ah+, ugh, oops, whoops, whoa, woah, omg, wait, hold on, hang on, ok, okay, yes, yeah, actually,"
    "just, now, so, hm+, um+, never mind, nevermind, nvm, can you, could you, would you, will you, can u, can we,"
    "you can, lets, i said, i want you to, i need you to, you need to"
)
_STOP = _any_of("sto+p+, cancel, abort")
_AFTER_STOP = _any_of(
    "it, that, this, everything, all, all of it, all of this, all that, now, right now, for now, here, there,"
    "right there, immediately, at once, asap, already, working, running, doing that, what youre doing,"
    "what you are doing, (?:the|this|that|my|the current) (?:task|run|request|job)"
)
_AROUND_THANKS = _any_of(
    "great, perfect, nice, cool, awesome, amazing, brilliant, excellent, lovely, wow, oh, many, much, so much,"
    "very much, a lot, a ton, a million, again, all, everyone, team, mate, got it, that worked, that works, it worked,"
    "that helps, thats all, thats it, thats great, thats perfect, good job, great job, nice work, great work,"
    f"well done, for that, for this, for (?:the|your) help, for checking, {_SOMEONE}"
)
_CALLING = _any_of("cc, fyi, ping, attn, over to you")

_LEAD_IN = f"{_POLITE}|{_GREETING}|{_THANKS}|{_BEFORE_STOP}"
_ONLY_LEAD_IN = re.compile(_run_of(_LEAD_IN))
_ONLY_STOP = re.compile(_run_of(_LEAD_IN) + _STOP + _run_of(_AFTER_STOP, _STOP, _LEAD_IN))
_NOTHING_MORE = re.compile(_run_of(_THANKS, _AFTER_STOP, _STOP, _LEAD_IN, f"{_AROUND_THANKS}(?<!{_SOMEONE} )"))
_LITERAL = re.compile(r"\bsto+p+ ")
_ONLY_THANKS = re.compile(_run_of(_AROUND_THANKS, _GREETING) + _THANKS + _run_of(_THANKS, _AROUND_THANKS, _GREETING))
_TO_SOMEONE = re.compile(_run_of(_GREETING, _CALLING) + f"{_SOMEONE} ")

_PIECE = re.compile(
    r"(?P<someone><(?:@|!subteam\^|!here|!channel|!everyone)[^<>]*>(?!['’]s))"
    r"|(?P<emoji>(?::|&#58;)[\w+-]+:|[:;]-?[DP]\b|[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff])"
    r"|&(?:gt|lt);"
    # A bar counts as a word, so that "stop" in a table's cell is no stop. stop.sh and stop-loss are one word each.
    r"|(?P<word><[^<>]*>|\||[^\W_]+(?:['’._/-][^\W_]+)*)"
    r"|(?P<pause>[,.!?;:\n()…—–‼⁉，。！？；：、]|&#58;|-(?=\s)|--)"
)


def read_stop(markup: str, bot_user: str) -> Stop | None:
    """A stop, if the first clause that says anything says only that."""
    stops: list[_Clause] = []
    rest = ""
    for clause in _clauses(markup, bot_user):
        if _ONLY_STOP.fullmatch(clause.words):
            stops.append(clause)
        elif not (_NOTHING_MORE if stops else _ONLY_LEAD_IN).fullmatch(clause.words):
            rest = markup[clause.start :].strip()
            break
    # "cancel this: the 3 pm booking" names what to cancel, whereas "stop: wrong phone" gives a reason.
    if not stops or (rest and stops[0].ended_by == ":" and not stops[0].words.endswith("stop ")):
        return None
    return Stop(literal=any(_LITERAL.search(clause.words) for clause in stops), rest=rest)


def is_thanks(markup: str, bot_user: str) -> bool:
    return bool(_ONLY_THANKS.fullmatch("".join(clause.words for clause in _clauses(markup, bot_user))))


def is_for_nobody(markup: str, bot_user: str) -> bool:
    """Mere thanks, or words to another person. Anything that could answer the assistant is not."""
    clauses = [clause.words for clause in _clauses(markup, bot_user)]
    words = "".join(clauses)
    if _ONLY_THANKS.fullmatch(words):
        return True
    if bot_user in mentioned(markup):
        return False
    # As in "can you look, @someone?", but not "can you send it to @someone, @another?".
    named_last = clauses[-1:] == [f"{_SOMEONE} "] and words.count(_SOMEONE) == 1 and "you" in words.split()
    return bool(_TO_SOMEONE.match(words)) or named_last


def _clauses(markup: str, bot_user: str) -> Iterator[_Clause]:
    """Formatting and the bot's own mention are passed over. Punctuation or an emoji ends a clause."""
    words: list[str] = []
    start = passed = 0
    for piece in _PIECE.finditer(markup):
        if piece["emoji"] or piece["pause"]:
            if words:
                yield _Clause("".join(words), start, piece[0])
            words, passed = [], piece.end()
        elif piece["word"] or (piece["someone"] and mentioned(piece[0]) != [bot_user]):
            if not words:
                # Marks that touch the first word, such as *, belong to it.
                start = max(passed, markup.rfind(" ", passed, piece.start()) + 1)
            word = re.sub("['’]", "", unicodedata.normalize("NFKC", piece[0]).lower())
            words.append(f"{_SOMEONE if piece['someone'] else word} ")
    if words:
        yield _Clause("".join(words), start, "")
