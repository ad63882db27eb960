import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.slack import markup
from tests.support.rich_text import listed, pasted, rich, section, text

NAMES = {"U0KIM": "Kim | QA", "C0GENERAL": "general"}
KIM = {"type": "user", "user_id": "U0KIM"}
PERMALINK = "https://acme.slack.com/archives/C0OPS/p1700000000000050"


def read(*blocks, **message):
    return markup.to_plain(markup.own_content({"blocks": list(blocks), **message}), NAMES)


def link(url, label=None):
    return {"type": "link", "url": url, "text": label}


def test_blocks_are_read_in_place_of_the_text_with_their_structure():
    message = rich(
        section("Do this:\n"),
        listed("open", "pay\nin full", style="ordered"),
        listed("by card", style="ordered", indent=1),
        listed("Visa", style="ordered", indent=2, offset=3),
        listed("leave", style="ordered", offset=2),
        listed("quietly", indent=1),
        section("said\ntwice", kind="quote"),
        section("a < b && :x:", kind="preformatted"),
    )
    assert read(message, text="a poorer copy").split("\n") == [
        *("Do this:", "1. open", "2. pay", "   in full", "    a. by card", "        iv. Visa", "3. leave"),
        *("    - quietly", "> said", "> twice", "```a < b && :x:```"),
    ]


def test_styles_are_kept_but_emphasis_never_splits_a_word():
    styled = [text("pay ", bold=True), text("90", strike=True), " 1", text("20", bold=True), " ", text("a", code=True)]
    assert read(rich(section(*styled))) == "*pay* ~90~ 120 `a`"


@pytest.mark.parametrize(
    ("element", "plain"),
    [
        (KIM | {"style": {"bold": True}}, "@Kim | QA"),
        ({"type": "channel", "channel_id": "C0GENERAL"}, "#general"),
        ({"type": "channel", "channel_id": "C0OPS"}, "#ops"),
        ({"type": "usergroup", "usergroup_id": "S0QA"}, "@testers"),
        ({"type": "usergroup", "usergroup_id": "S0OTHER"}, "@S0OTHER"),
        ({"type": "broadcast", "range": "here"}, "@here"),
        ({"type": "date", "timestamp": 0, "format": "{date}", "fallback": "New Year"}, "New Year"),
        ({"type": "date", "timestamp": 86400, "format": "{date}"}, "1970-01-02 00:00 UTC"),
        ({"type": "color", "value": "#F405B3"}, "#F405B3"),
        ({"type": "emoji", "name": "+1", "skin_tone": 3, "unicode": "1f44d-1f3fc"}, "👍🏼"),
        ({"type": "emoji", "name": "+1", "skin_tone": 3}, "👍🏼"),
        ({"type": "emoji", "name": "tada", "unicode": "d83c-df89"}, "🎉"),
        ({"type": "emoji", "name": "our-logo"}, ":our-logo:"),
        (link("tel:+12025550142", "the front desk"), "the front desk (+12025550142)"),
        (link("tel:2025550142", "(202) 555-0142"), "(202) 555-0142"),
        (link("mailto:kim@example.com", "Kim"), "Kim (kim@example.com)"),
        (link("https://a.example/?a=1&lt=2|3", "a > b"), "a > b (https://a.example/?a=1&lt=2%7C3)"),
        (link("http://a.example", "a.example"), "a.example"),
        ({"type": "message_mention", "channel_id": "C0OPS", "message_ts": "1.2", "url": PERMALINK}, PERMALINK),
        ({"type": "canvas", "file_id": "F1"}, "[canvas]"),
        (text("typed :egg: &amp; &#58;"), "typed :egg: &amp; &#58;"),
    ],
)
def test_each_element_arrives_as_it_is_seen(element, plain):
    assert read(rich(section(element)), text="<#C0OPS|ops> <!subteam^S0QA|@testers>") == plain


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("<tel:+12025550142|the front desk> <#C0GENERAL|>", "the front desk (+12025550142) #general"),
        ("Thanks:tada: :flag-it: :woman-shrugging: :egg:", "Thanks🎉 🇮🇹 🤷‍♀️ 🥚"),
        (":woman-shrugging::skin-tone-4::large_green_circle::male-cook:", "🤷🏽‍♀️🟢👨‍🍳"),
        (":our-logo: a:b:c 10:100:2 `:x:`", ":our-logo: a:b:c 10:100:2 `:x:`"),
    ],
)
def test_text_without_blocks_is_read_too(written, plain):
    assert read(text=written) == plain


def test_only_channels_without_a_label_need_looking_up():
    assert markup.channels("<#C1> <#C2|> <#C3|ops> &lt;#C4&gt;") == ["C1", "C2"]


def test_a_link_to_a_slack_message_is_noticed():
    mention = {"type": "message_mention", "channel_id": "C0OPS", "message_ts": "1700000000.000050"}
    assert markup.links_to_message(markup.own_content({"blocks": [rich(section(mention))]}))
    assert markup.links_to_message(f"see <{PERMALINK}?thread_ts=1.2&amp;cid=C0OPS|this>")
    assert not markup.links_to_message("<https://acme.slack.com/archives/C0OPS> <https://a.example/archives/2026/p1>")


def test_a_pasted_table_is_the_persons_own_and_keeps_its_columns():
    table = pasted(
        ["Payee", "Pay", "Refund"],
        ["Bakery", None, {"type": "raw_number", "value": 40}],
        ["a|b\nc", {"type": "raw_number", "value": 0}, {"type": "raw_number", "value": 1200, "text": "1,200"}],
        [rich(section(KIM))],
    )
    lines = [
        *("pay these", "", "| Payee | Pay | Refund |", "| --- | --- | --- |", "| Bakery |  | 40 |"),
        *("| a\\|b<br>c | 0 | 1,200 |", "| @Kim \\| QA |  |  |"),
    ]
    assert read(text="pay these", attachments=[table]).split("\n") == lines
    assert read(rich(section("pay these")), *table["blocks"], text="pay these").split("\n") == lines
    assert markup.attached_content({"attachments": [table]}) == ""


def test_a_linked_message_and_its_table_are_attached_and_a_web_preview_is_left_out():
    original = {"blocks": [rich(section("it crashes")), *pasted(["a", None, "b"])["blocks"]]}
    unfurl = {"is_msg_unfurl": True, "from_url": PERMALINK, "author_name": "<@U0KIM>", "text": "it crashes"}
    preview = {"from_url": "https://a.example", "text": "Buy now"}
    message = {"text": "reproduce", "attachments": [unfurl | {"message_blocks": [{"message": original}]}, preview]}
    assert markup.own_content(message) == "reproduce"
    assert markup.to_plain(markup.attached_content(message), NAMES).split("\n") == [
        *("Forwarded from <@U0KIM>:", "it crashes", "", "| a |  | b |", "| --- | --- | --- |")
    ]


@pytest.mark.parametrize("extra", [{"is_share": True}, {"title": "Alert"}])
def test_a_table_that_someone_else_wrote_is_attached(extra):
    message = {"attachments": [pasted(["a"]) | extra]}
    assert (markup.own_content(message), "| a |" in markup.attached_content(message)) == ("", True)


def test_an_apps_layout_is_read_beside_its_notification_line():
    fields = {"type": "section", "fields": [{"type": "mrkdwn", "text": "*On call* <@U0KIM>"}]}
    header = {"type": "header", "text": {"type": "plain_text", "text": "<@U0KIM>"}}
    assert read(header, fields, text="Alert") == "Alert\n<@U0KIM>\n*On call* @Kim | QA"


@pytest.mark.parametrize("address", ["@U0KIM", "#C0GENERAL", "!here", "https://a.example><@U0KIM"])
def test_a_links_address_cannot_pass_for_a_mention(address):
    stored = markup.own_content({"blocks": [rich(section(link(address), link(address, "<@U0KIM>")))]})
    assert not re.search("<[@#!]", stored)


AWKWARD = [
    *"<>&|:\\`*\n ",
    "@U0KIM",
    "<@U0KIM>",
    "<#C0GENERAL>",
    "<!here>",
    "&lt;",
    "&#58;",
    ":egg:",
    "東京",
    "😀",
    "w1",
]
typed = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=6).map("".join)
styles = st.dictionaries(st.sampled_from(["bold", "italic", "strike", "code"]), st.booleans())
elements = st.builds(lambda words, style: text(words, **style), typed, styles) | st.builds(
    link, st.just("https://a.example/"), typed
)
runs = st.lists(elements, min_size=1, max_size=4)
kinds = st.sampled_from(["section", "quote", "preformatted", "bullet", "ordered"])


@given(st.lists(st.tuples(kinds, runs), min_size=1, max_size=5))
def test_any_rich_text_keeps_its_words_in_order_and_none_becomes_a_mention(parts):
    blocks = [
        listed(*run, style=kind) if kind in ("bullet", "ordered") else section(*run, kind=kind) for kind, run in parts
    ]
    stored = markup.own_content({"blocks": [rich(*blocks)]})
    assert not re.search("<[@#!]", stored)
    # A bar in a link's label is escaped on any line that looks like a table's.
    remaining = markup.to_plain(stored, NAMES).replace("\\", "")
    for word in " ".join(element["text"] for _, run in parts for element in run).replace("\\", "").split():
        assert word in remaining
        remaining = remaining.partition(word)[2]


cells = st.none() | typed | runs.map(lambda run: rich(section(*run, KIM)))


@given(st.lists(st.lists(cells, max_size=4), min_size=1, max_size=4))
def test_any_table_keeps_each_cell_in_its_column(rows):
    # Each row ends in a number, which any cell that is lost or split would move.
    rows = [[*row, {"type": "raw_number", "value": 7000 + number}] for number, row in enumerate(rows)]
    tokens = MarkdownIt("js-default").parse(read(attachments=[pasted(*rows)]))
    found, width = [token.content for token in tokens if token.type == "inline"], max(map(len, rows))
    assert len(found) == width * len(rows)
    for number, row in enumerate(rows):
        assert found[number * width + len(row) - 1] == str(7000 + number)
        for cell, shown in zip(row[:-1], found[number * width :], strict=False):
            if not isinstance(cell, dict):
                assert shown == (cell or "").strip().replace("\n", "<br>")
