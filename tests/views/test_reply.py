import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.assistant.reply import Reply
from bot.runtime.transcript import Transcript
from bot.sandbox.slack import validation
from bot.slack import markdown
from bot.views import reply
from bot.views.layout import Layout
from tests.support.slack_client import LIVE_MENTION

PIECES = [
    *("word ", "\n", "\n\n", " ", "**bold** ", "`a < b` ", "😀", "東京", "&", "<", "@", "|", "`"),
    *("<!channel>", "<!here|x>", "<@U123>", "<!subteam^S1>", " @everyone ", "<https://a.example|b>", "<#C1>"),
    *("@here", "/", "_", "https://a.example/"),
    *("\n# Title\n", "\n---\n", "\n```py\n", "\n```\n", "\n| a | b |\n|---|---|\n", "| 1 | 2 |\n", "\n- item"),
]
texts = st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([1, 1, 1, 2, 30, 700])), max_size=25).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


def states(text, cuts):
    """What each message would hold after each delta, and at the end."""
    layout, transcript, stream = Layout(), Transcript(), Reply()
    transcript.follow(stream)
    offsets = sorted({0, len(text), *(int(cut * len(text)) for cut in cuts)})
    deltas = [{"type": "text-delta", "id": "0", "delta": text[start:end]} for start, end in itertools.pairwise(offsets)]
    for frame in [{"type": "start"}, *deltas, {"type": "finish"}]:
        stream.feed(frame)
        layout.make_room(transcript.showable)
        yield [
            wanted.content.source for _, wanted in reply.messages("turn", layout, transcript.showable) if wanted.content
        ]


def as_sent(source):
    return markdown.defuse(source + markdown.closing(source))


splits = st.lists(st.floats(0, 1), max_size=12)


@given(texts, splits)
def test_any_split_into_deltas_ends_in_the_same_messages(text, cuts):
    assert list(states(text, cuts))[-1] == list(states(text, []))[-1]


@given(texts, splits)
def test_every_state_fits_slack_and_holds_no_live_mention(text, cuts):
    for sources in states(text, cuts):
        for sent in map(as_sent, sources):
            validation.check_message([{"type": "markdown", "text": sent}])
            assert len(sent.encode()) <= 10_600
            assert not LIVE_MENTION.search(sent)


@given(texts, splits)
def test_a_message_only_ever_grows(text, cuts):
    seen = list(states(text, cuts))
    for before, after in itertools.pairwise(seen):
        assert len(after) >= len(before)
        assert all(later.startswith(earlier) for earlier, later in zip(before, after, strict=False))


@given(
    st.lists(
        st.tuples(st.sampled_from(["prose", "code", "table", "heading"]), st.sampled_from([1, 3, 40, 900])), max_size=8
    )
)
def test_each_word_appears_once_in_order_and_in_the_kind_of_block_that_it_was_written_in(sections):
    forms = {
        "prose": ("", "{} ", ""),
        "code": ("```py\n", "{}\n\n", "```"),
        "table": ("| h |\n|---|\n", "| {} |\n", ""),
        "heading": ("", "# {}\n", ""),
    }
    text = "\n\n".join(
        forms[kind][0]
        + "".join(forms[kind][1].format(f"w{index}x{number}") for number in range(count))
        + forms[kind][2]
        for index, (kind, count) in enumerate(sections)
    )

    def placed_words(source):
        tokens = MarkdownIt("js-default").parse(source)
        return [
            (word, token.tag or previous.tag)
            for previous, token in zip([None, *tokens], tokens, strict=False)
            for word in re.findall(r"w\d+x\d+", token.content)
        ]

    assert [pair for source in list(states(text, []))[-1] for pair in placed_words(as_sent(source))] == placed_words(
        text
    )


def test_ordinary_code_is_left_exactly_as_it_is():
    code = "<!DOCTYPE html> <a href='x?a=1&b=2'> List<T> kim@here.example @decorator <https://example.com> a<b"
    assert markdown.defuse(code) == code


def letter_by_letter(text):
    return [as_sent(source) for state in states(text, [n / len(text) for n in range(len(text))]) for source in state]


@pytest.mark.parametrize(
    "text",
    [
        "npm i @here/tiles",
        "`npm i @here/tiles @channel/core`",
        "see https://example.com/@channel_tips",
        "see https://example.com:8443/u/@everyone now",
        "[tips](https://example.com/@here)",
        "follow @channel_tips",
    ],
)
def test_a_name_that_only_looks_like_a_mention_can_be_copied_at_every_moment(text):
    sent = letter_by_letter(text)
    assert sent[-1] == text
    assert all(text.startswith(part) for part in sent)


@pytest.mark.parametrize(
    "text",
    [
        *("hi @here", "hi @here/", "@here/ now", "@here/@channel", "_@channel_ now", "**@everyone**", "`@here`"),
        *("you and/or/@here", "https://example.com/ @here", "[a](https://example.com/)@here", "@here, go"),
        *("https://example.com/<!here>", "https://example.com/,@channel", "<https://example.com/@here|bank>"),
    ],
)
def test_what_could_be_a_mention_is_broken_at_every_moment(text):
    sent = letter_by_letter(text)
    assert LIVE_MENTION.search(text)
    assert sent[-1].replace("\u2060", "") == text
    assert not any(map(LIVE_MENTION.search, sent))
