from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, question
from tests.support.slack_client import until, words


def digests(person):
    return [words(message) for message in person.inbox.messages if "🔔" in message.text]


async def test_reminders_widen_come_as_one_digest_survive_restarts_and_decide_nothing(bot, team, assistant, time):
    for script in (ask_approval("a.b", "First"), ask_approval("a.b", "Second"), ask_question(question("Day?"))):
        assistant.will(script)
        await (await team.member.mention("go")).card()
    counts = []
    for wait_s in (400, 200, 3000, 600, 80_000, 7000):
        time.skip(wait_s)
        await time.passes(15)
        await bot.restart()
        await time.passes(15)
        counts.append(len(digests(team.approver)))
    assert counts == [0, 1, 1, 2, 2, 3]
    assert all("First" in digest and "Second" in digest and "Day?" not in digest for digest in digests(team.approver))
    assert ["Day?" in digest and "First" not in digest for digest in digests(team.member)] == [True] * 3
    assert assistant.decisions == []


async def test_when_the_asker_can_decide_alone_the_others_hear_at_the_first_reminder(bot, team, assistant, time):
    other = team.hire("Other")
    await bot.restart(APPROVERS=f"{team.approver.id},{other.id}")
    assistant.will(ask_approval("a.b"))
    await team.approver.mention("go")
    await team.approver.inbox.card()
    await time.passes(30)
    assert other.inbox.messages == []
    time.skip(600)
    await other.inbox.card()
    assert len(other.inbox.messages) == 1


async def test_home_starts_with_an_introduction_stays_current_and_has_working_buttons(bot, team, assistant):
    stranger = team.hire("Stranger")
    for person in (team.member, team.approver, stranger):
        await person.open_home()
        assert len(words(await person.home("real phones")).splitlines()) == 3
    await bot.restart()
    assistant.will(ask_approval("payments.send", "Pay the venue"), gate := Gate())
    await team.member.mention("a confidential errand")
    assert "Pay the venue" not in words(await team.member.home("a confidential errand> · needs a person"))
    home = await team.approver.home("Pay the venue")
    assert "confidential" not in words(home)

    await team.approver.tap(home, "Always allow")
    await team.approver.home("Always allowed", without="Waiting for you")
    gate.open()
    assert "Always allowed" not in words(await team.member.home("· done"))
    await stranger.home("real phones")
    assert (assistant.decisions, ("decided", "home") in bot.trail("event", "place")) == (["always"], True)


async def test_a_question_can_be_dismissed_from_home(team, assistant):
    assistant.will(ask_question(question("Day?")))
    await team.member.mention("go")
    await team.member.open_home()
    await team.member.tap(await team.member.home("Day?"), "Dismiss")
    await until(lambda: assistant.decisions == ["dismissed"])


async def test_a_double_tap_on_home_does_not_approve_the_card_that_slides_up(team, assistant, time):
    for title in ("First", "Second"):
        assistant.will(ask_approval("payments.send", title))
        await (await team.member.mention("pay")).card()
    await team.approver.open_home()
    await team.approver.tap({"blocks": (await team.approver.home("Second"))["blocks"][:6]}, "Allow once")
    home = await team.approver.home("Second", without="First")
    await team.approver.tap(home, "Allow once")
    await team.approver.inbox.shows("moved just as you tapped")
    assert assistant.decisions == ["once"]
    await time.passes(2)
    await team.approver.tap(home, "Allow once")
    await until(lambda: len(assistant.decisions) == 2)
