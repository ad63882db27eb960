"""What Mobilerun reports after the task has moved on."""

import importlib
import json

from bot.core.ask import Approval, Ask, Question
from bot.core.change import apply
from bot.core.post import Post
from bot.core.requests import Request
from bot.core.rights import Actor
from bot.core.rules import cards, deciding, delivering, sending, stopping, turns
from bot.core.rules.asking import MakeRequest
from bot.core.rules.sending import BeginSend
from bot.core.rules.sessions import SessionCreated
from bot.core.task import Task
from bot.core.turn import Bookmark
from bot.store import task_json


class Story:
    def __init__(self):
        self.task, self.now, self.actor = Task("C1", "1.0"), 1.0, Actor("U1", may_ask=True)
        self.ask("1.0", "first")
        self.do(SessionCreated(0, "session"))
        self.send()

    def do(self, *inputs):
        self.task = apply(self.task, *inputs, now=self.now).task

    def ask(self, ts, text):
        self.do(MakeRequest(self.actor, Request(Post(ts, "U1", text), self.now)))

    def send(self):
        self.do(BeginSend(self.task.waiting, 0, Bookmark(None, "first")))


def test_a_message_used_as_an_answer_does_not_start_a_turn_after_stop():
    story = Story()
    story.do(sending.SendAnswered("yes"))
    turn = story.task.turn.id
    story.do(cards.StreamShowedCards(turn, (Ask(("c",), questions=(Question("Pay whom?"),)),)))
    story.ask("2.0", "pay Bob")
    card, message = story.task.cards[0].id, story.task.waiting[0]
    story.do(deciding.AnswerQuestion(deciding.Tap(card, 1, "thread"), story.actor, {0: [{"custom": "x"}]}, message))
    story.do(delivering.BeginDelivery(card, "yes"))
    story.do(stopping.Stop(story.actor, "3.0"))
    story.do(turns.TurnEnded(turn, "aborted-fe", 1))
    story.do(delivering.DeliveryAnswered(card, "no", "refused"))
    assert not story.task.waiting


def test_a_stopped_send_that_turns_up_late_is_still_stopped():
    story = Story()
    story.do(sending.SendAnswered("unknown"), stopping.Stop(story.actor, "2.0"))
    story.ask("3.0", "something else")
    story.do(sending.SendChecked("no", 100))
    story.do(sending.MissedSendFound(story.task.missed[0].turn.id))
    assert story.task.stopped_by


def test_a_replay_of_an_older_version_does_not_bury_the_current_request():
    old, current = (Ask(("c",), "p", Approval("payments.send", "Pay", {"eur": eur})) for eur in (5, 500))
    story = Story()
    story.do(sending.SendAnswered("yes"))
    turn = story.task.turn.id
    story.do(cards.HistoryShowedCards(turn, (current,), True, True))
    story.do(cards.StreamShowedCards(turn, (old,)))
    story.do(cards.StreamShowedCards(turn, (current,)))
    story.now += 600
    story.do(cards.HistoryShowedCards(turn, (current,), True, True))
    assert [card.ask.approval.params for card in story.task.open_cards] == [{"eur": 500}]


def test_an_upgrade_does_not_revive_a_message_deleted_during_an_unanswered_send():
    def request(text):
        return {"post": {"ts": "1.0", "user": "U1", "text": text}, "at": 1}

    turn = {"id": "t", "bookmark": {"after": None, "prompt": "pay 500"}, "started_at": 1}
    old = {"key": "C1:1.0", "channel": "C1", "root": "1.0", "starter": "U1", "session": "s"}
    old |= {"attempt": {"turn": turn | {"requests": [request("pay 500")]}}}
    task = task_json.load(json.dumps(importlib.import_module("bot.store.migrations.versions.0002")._task(old)))
    task = apply(task, sending.SendAnswered("unknown"), sending.SendChecked("no", 100), now=2).task
    assert not task.waiting
