"""The core alone, through random inputs, crashes and poor evidence."""

import random
from collections import Counter, defaultdict
from dataclasses import replace

from hypothesis import Phase, note, settings
from hypothesis import strategies as st
from hypothesis.control import current_build_context
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from bot.core.ask import Approval, Ask, Question
from bot.core.card import Closed, ClosedUndecided, Terms
from bot.core.notices import Cancelled
from bot.core.post import Post
from bot.core.requests import Request
from bot.core.rights import Actor
from bot.core.rules import asking, deciding
from bot.core.rules.compact import ShownInSlack
from bot.core.rules.stopping import Stop
from bot.core.send import MaybeSent
from bot.core.turn import Bookmark
from tests.core.model import World

ASKER, BYSTANDER, GUEST = Actor("asker", may_ask=True), Actor("bystander", may_ask=True), Actor("guest")
APPROVERS = [Actor(name, may_ask=True, is_approver=True) for name in ("first", "second", "third")]
EVERYONE = [ASKER, BYSTANDER, GUEST, *APPROVERS]
reached = Counter()


class People:
    """What people and the assistant may do. The bystander and the guest never get a request in."""

    def __init__(self, dice, terms):
        self.dice, self.terms = dice, terms
        self.world = World(dice, self.changed, self.calling)
        self.cards, self.decisions, self.notices = {}, {}, set()
        self.taps = defaultdict(set)
        """By card and content: the approvers who allowed it."""
        self.may_be_sent, self.log = Counter(), []
        self.authors, self.cancelled, self.stopped_turns = {}, 0, set()

    def request(self):
        actor, ts = self.dice.choice([ASKER, ASKER, GUEST, APPROVERS[0]]), self.world.tick()
        request = asking.MakeRequest(actor, Request(Post(ts, actor.id, "pay"), self.world.now))
        if len(self.world.task.waiting) < 2:
            self.may_be_sent[ts], self.authors[ts] = 1, actor.id
            if self.world.commit(*[request] * self.dice.choice([1, 2])):
                assert actor.may_ask
            else:
                del self.may_be_sent[ts], self.authors[ts]

    def tap(self, actor=None, verdict=None, card=None):
        if not self.cards:
            return
        dice, world = self.dice, self.world
        card = card or dice.choice(world.task.undecided_cards * 5 + list(self.cards.values())[-2:])
        actor, verdict = actor or dice.choice(EVERYONE), verdict or dice.choice(["once", "once", "always", "reject"])
        tap = deciding.Tap(card.id, world.now, "thread")
        barred = {self.authors[ts] for ts in self.authors if world.received[ts]}
        if card.ask.approval:
            decide = deciding.DecideApproval(tap, actor.id, verdict, self.terms, actor.is_approver)
        elif verdict == "reject":
            decide = deciding.DismissQuestion(tap, actor)
        else:
            decide = deciding.AnswerQuestion(tap, actor, {0: [{"custom": "Friday"}]})
        if world.commit(decide):
            assert actor.is_approver or (actor == ASKER and not card.ask.approval)
            if card.ask.approval and verdict != "reject":
                assert self.terms.askers_may_approve or actor.id not in barred
                self.taps[card.id, card.ask.digest].add(actor.id)

    def stop(self):
        actor, turn = self.dice.choice(EVERYONE), self.world.task.possible_turn
        if self.world.commit(Stop(actor, self.world.tick())):
            assert actor not in (BYSTANDER, GUEST)
            self.stopped_turns |= {turn.id} if turn else set()

    def settle_a_hold(self, actor=None):
        for hold in self.world.task.requests.held[:1]:
            actor, choice = actor or self.dice.choice(EVERYONE), self.dice.choice([asking.SendHeld, asking.CancelHeld])
            if self.world.commit(choice(actor, hold.id)):
                assert actor not in (BYSTANDER, GUEST)
                if choice is asking.SendHeld and hold.obstacle == "unconfirmed":
                    self.may_be_sent.update(request.post.ts for request in hold.requests)

    def assistant_acts(self):
        world, dice = self.world, self.dice
        turn, ident = world.running, world.tick()
        if not turn:
            if dice.random() < 0.1:
                world.start_turn(Bookmark(ident))
        elif dice.random() < 0.05:
            turn.outcome = "error"
        elif not turn.open_asks and turn.versions and dice.random() < 0.3:
            turn.outcome = "completed"
        elif not turn.open_asks or dice.random() < 0.1:
            content = dice.choice([{"approval": Approval("pay", "Pay", ident)}] * 3 + [{"questions": (Question("?"),)}])
            world.show(Ask((ident,), ident, **content))
        elif (ask := dice.choice(turn.open_asks)).approval and dice.random() < 0.15:
            world.show(replace(ask, approval=replace(ask.approval, params=ident)))
        elif dice.random() < 0.15:
            world.show(replace(ask, open=False))  # Decided in the dashboard.

    def slack_catches_up(self):
        task = self.world.task
        ended = frozenset(turn.id for turn in task.ended)
        notices, cards = (frozenset(each.id for each in shown) for shown in (task.notices, task.cards))
        self.world.commit(ShownInSlack(notices, cards, replies=ended, endings=ended))

    def calling(self, card, decision, evidence):
        if decision.allows:
            assert len(self.taps[card.id, card.ask.digest]) >= self.terms.approvals, "allowed without enough taps"
            assert decision.verdict == "once" or self.terms.always, "an Always that was not offered"
            assert evidence == "yes", "allowed without seeing that the request stands"
            assert card.turn not in self.stopped_turns, "allowed after Stop"
            assert self.world.now - decision.at <= 120, "allowed on an old tap"
            reached["allowed"] += 1

    def changed(self, inputs, change):
        self.log.append((change.now, inputs))
        for card in change.task.cards:
            assert self.cards.setdefault(card.id, card).ask.digest == card.ask.digest, "a card changed under its taps"
            if card.decision and card.decision != card.earlier_decision:
                self.decisions.setdefault(card.id, {})[card.decision.id] = card.decision
        for fact in change.audit:
            reached[fact.event] += 1
            self.check_claim(fact, change.task)
        for notice in change.task.notices:
            if isinstance(notice.topic, Cancelled) and notice.id not in self.notices:
                self.notices.add(notice.id)
                self.cancelled += notice.topic.messages

    def check_claim(self, fact, task):
        world, made = self.world, list(self.decisions.get(fact.card.id, ())) if fact.card else []
        state = task.card(fact.card.id).state if fact.card else None
        if fact.event == "delivered":
            assert isinstance(state, Closed) and state.confirmed
            assert made[-1] in world.acted_on | world.overtaken, "claims a decision that did not close the card"
        elif fact.event == "undelivered":
            assert not world.received[made[-1]], "denies a decision that arrived"
        elif fact.event == "closed":
            assert isinstance(state, ClosedUndecided)
            assert not any(world.received[decision] for decision in made), "undecided, though a decision arrived"

    def check_counts(self):
        task, received = self.world.task, self.world.received
        for what, times in received.items():
            assert times <= self.may_be_sent.get(what, 1), "sent twice"
        in_doubt = task.send.attempt.requests if isinstance(task.send, MaybeSent) else ()
        kept = {request.post.ts for request in (*task.requests.all, *in_doubt)}
        assert len(self.may_be_sent.keys() - received.keys() - kept) <= self.cancelled, "a request was lost silently"

    def check_that_it_settles(self):
        world = self.world
        world.truthful = True
        for _ in range(100):
            world.tick(10)
            world.work()
            self.settle_a_hold(APPROVERS[1])
            for card in world.task.undecided_cards:
                stalled = card.state.stalled
                for approver in APPROVERS:
                    self.tap(approver, stalled.verdict.replace("dismiss", "reject") if stalled else "reject", card)
                if stalled and world.task.card(card.id) in world.task.undecided_cards:
                    world.commit(Stop(APPROVERS[1], world.tick()))  # Too few may send the same choice again.
            for card in world.task.open_cards:
                if not card.for_slack and world.running:
                    world.show(replace(card.ask, open=False))  # Answered in the dashboard.
            if world.running and not world.running.open_asks:
                world.running.outcome = "completed"
            self.check_counts()
            if not (world.task.busy or world.task.requests.all) and all(card.closed for card in world.task.cards):
                return
        raise AssertionError(f"left hanging: {world.task}")


class Promises(RuleBasedStateMachine):
    """Hypothesis picks each upset. Between two, seeded dice let ordinary work go on, to reach deep states quickly."""

    people = None

    @initialize(seed=st.integers(), always=st.booleans(), askers_may=st.booleans(), approvals=st.sampled_from([1, 2]))
    def begin(self, seed, always, askers_may, approvals):
        terms = Terms(tuple(actor.id for actor in APPROVERS), always, askers_may, approvals)
        self.people = People(random.Random(seed), terms)

    @rule(seconds=st.sampled_from([5, 20, 50, 130]))
    def time_passes(self, seconds):
        self.people.world.tick(seconds)
        self.life_goes_on()

    @rule()
    def crash(self):
        self.people.world.crash()
        self.life_goes_on()

    @rule()
    def someone_says_stop(self):
        self.people.stop()
        self.life_goes_on()

    @rule()
    def life_goes_on(self):
        people, world = self.people, self.people.world
        steps = {people.request: 1, people.tap: 4, people.settle_a_hold: 1, people.assistant_acts: 3, world.work: 6}
        steps |= {people.slack_catches_up: 0.5, lambda: world.tick(25): 1}
        for step in people.dice.choices(list(steps), list(steps.values()), k=people.dice.randint(1, 25)):
            step()
            people.check_counts()

    def teardown(self):
        if not self.people:
            return
        try:
            self.people.check_that_it_settles()
        finally:
            if current_build_context().is_final:
                note("\n".join(map(str, self.people.log)))


def test_the_promises_hold_whatever_people_do_and_however_poor_the_evidence():
    run_state_machine_as_test(
        Promises, settings=settings(max_examples=150, stateful_step_count=30, phases=[Phase.generate])
    )
    for event in ("allowed", "endorsed", "delivered", "undelivered", "unconfirmed", "closed", "stopped"):
        assert reached[event] > 10, reached
