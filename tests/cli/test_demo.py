"""The demo in a browser. The tests share one process.

None leaves an approval open, because the bot would then hold back what Approver writes in a DM.
"""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from bot.sandbox.demo.scripts import REPORT
from tests.support.visitor import Demo, Visitor

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    demo = Demo(tmp_path_factory.mktemp("demo"))
    yield demo
    demo.end()


@pytest.fixture(scope="module")
def browser():
    """Its tabs share nothing, since the page keeps its place in each tab's own storage."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM).new_context()
        browser.new_page()  # Keeps the window open between tests: opening one takes a second of CPU.
        yield browser


@pytest.fixture
def visit(demo, browser):
    visitors = []

    def visit(width=390, color_scheme="light"):
        page = browser.new_page()
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=color_scheme)
        visitors.append(Visitor(page, demo.address()))
        return visitors[-1]

    yield visit
    for visitor in visitors:
        visitor.page.close()
    assert [problem for visitor in visitors for problem in visitor.problems] == []


def test_the_first_screen_explains_itself_and_leads_through_a_refused_tap_to_an_approval_by_dm(visit):
    you = visit(360, color_scheme="dark")
    you.sees("Get jobs done on real phones")
    you.sees("the assistant is scripted")
    background = you.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 64

    you.taps("Approve a payment")
    you.thread.get_by_label("Choose one").select_option(label="Friday")
    you.taps("Submit")
    you.taps("Allow once")
    you.sees("can approve or reject this")
    you.taps("Be Approver")
    you.taps("Allow once", you.message("Pay the €120 deposit"))
    you.message("Pay the €120 deposit").get_by_role("link", name="Open the thread").click()
    you.sees("DEMO-42", you.thread)
    expect(you.thread).not_to_contain_text("Only visible to you")
    you.sees("Try another", you.hint)


def test_show_screen_sends_a_picture_of_the_phone_by_dm_which_is_marked_until_it_is_read(visit):
    you = visit()
    unread = you.page.get_by_role("navigation").get_by_role("img", name="unread")
    you.taps("See the phone's screen")
    you.taps("Show screen", you.thread.locator(".card.open"))
    you.sees("Open the DM")
    expect(unread).to_be_visible()
    you.taps("Open the DM")
    expect(unread).to_be_hidden()
    expect(you.message("Office phone").locator("img")).to_have_js_property("naturalWidth", 480)
    you.message("Office phone").get_by_role("link", name="Open the thread").click()
    you.taps("Stop", you.thread)


def test_enter_sends_to_the_thread_that_is_open(visit):
    you = visit(1280)
    you.goes_to("#general")
    you.writes("@Mobilerun book the first room")
    you.writes("@Mobilerun book the second room")
    you.opens_thread("book the first room")
    you.sees("Which evening", you.thread)
    you.writes("status")
    you.sees(re.compile("^status$"), you.thread)
    you.writes("Friday")
    you.sees("Use this as my answer", you.thread)
    you.writes("stop")
    you.sees("Stopped by", you.thread)
    expect(you.message("Friday")).to_have_count(0)

    you.opens_thread("book the second room")
    you.sees("Submit", you.thread)
    expect(you.thread).not_to_contain_text("Stopped")


def test_commands_and_text_work_as_typed_and_arrive_in_view(visit):
    you = visit()
    you.goes_to("#general")
    you.writes("2*3*4 <img src=x>")
    you.sees("2*3*4 <img src=x>")
    you.sees("start with @Mobilerun", you.hint)
    you.writes("@Mobilerun help")
    you.sees("/mobilerun <task>")
    you.goes_to("Home")
    you.goes_to("#general")
    you.writes("/mobilerun sing a song")
    expect(you.sees("asks: sing a song")).to_be_in_viewport()
    you.opens_thread("sing a song")
    you.sees("I have no script for that")
    you.sees("Done in")
    expect(you.thread.locator(".card")).to_have_count(0)
    you.goes_to("#general")
    you.writes("/mobilerun")
    listed = you.page.locator("#conversation .private").get_by_role("link", name="sing a song")
    expect(listed).to_be_in_viewport()


def test_thanks_under_a_wipe_starts_nothing(visit):
    you = visit()
    you.taps("Approver")
    you.goes_to("#general")
    you.writes("@Mobilerun wipe the phone")
    you.opens_thread("wipe the phone")
    you.taps("Allow once", you.thread)
    you.sees("Done in")
    you.writes("thanks")
    you.writes("What is the battery level?")
    you.sees("82%")
    expect(you.thread.get_by_text("Done in")).to_have_count(2)
    expect(you.thread.locator(".card")).to_have_count(1)


def test_always_allow_is_remembered_and_a_modal_opens_only_in_its_own_window(visit):
    other_window, you = visit(), visit()
    other_window.taps("Approver")
    you.taps("Approver")
    you.goes_to("#general")
    you.writes("@Mobilerun install the beta")
    you.opens_thread("install the beta")
    you.taps("Full request", you.thread)
    you.sees("apps.install", you.page.get_by_role("dialog"))
    other_window.goes_to("#general")
    other_window.writes("an answer from the server, later than the modal")
    other_window.sees("later than the modal")
    expect(other_window.page.get_by_role("dialog")).to_be_hidden()
    other_window.page.close()

    you.taps("Close")
    you.taps("Always allow")
    you.page.locator("#confirm [value=yes]").click()
    you.sees("Done in")
    you.writes("install the beta")
    you.sees("so I didn't ask")
    expect(you.thread.locator(".card")).to_have_count(1)


def test_home_leads_to_a_task_in_a_dm_and_the_place_and_a_half_typed_answer_are_kept(visit):
    you = visit()
    you.taps("Approver")
    you.goes_to("DM")
    you.writes("book a private room")
    you.goes_to("Home")
    you.taps("Answer in the thread")
    answer = you.thread.get_by_label("Or write your own")
    answer.fill("Satur")
    you.composer.fill("half a")
    you.goes_to("Home")
    you.page.get_by_role("link", name="book a private room").click()
    expect(answer).to_have_value("Satur")

    you.page.reload()
    you.sees("book a private room", you.thread)
    expect(you.page.get_by_role("button", pressed=True)).to_have_text("Approver")
    expect(answer).to_have_value("Satur")
    expect(you.composer).to_have_value("half a")


def test_a_rejection_with_a_reason_needs_only_the_keyboard(visit):
    def presses(label):
        you.tabs_to(you.page.get_by_role("button", name=label).last)
        you.page.keyboard.press("Enter")

    you = visit(1280)
    presses("Reject, and say why")
    presses("Be Approver")
    you.message("Order a headset for €349").wait_for()
    presses("Reject")
    presses("Add a reason")
    expect(you.page.get_by_label("Reason")).to_be_focused()
    you.page.keyboard.type("Too dear")
    presses(re.compile("^Add$"))
    presses("Be Member")
    presses("Send it to the assistant")
    you.sees("Order a headset for €59")
    you.taps("Stop", you.thread)


def test_a_killed_bot_resumes_in_the_same_message_and_an_ended_demo_says_so_and_keeps_the_text(visit, demo):
    you = visit()
    you.taps("Kill the bot mid-reply")
    you.taps("Kill the bot", you.hint)
    you.sees("was killed")
    reply = you.thread.locator(".markdown")
    before = reply.inner_text()
    you.sees("A new bot process has taken over")
    expect(reply).not_to_have_text(before, use_inner_text=True)
    after, whole = (" ".join(text.split()) for text in (reply.inner_text(), re.sub(r"(?m)^\d\. ", "", REPORT)))
    assert whole.startswith(after)

    demo.end()
    you.composer.fill("are you there?")
    you.taps("Send")
    you.sees("The demo has ended")
    expect(you.composer).to_have_value("are you there?")
