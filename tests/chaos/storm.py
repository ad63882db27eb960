"""People at work while everything that can fail does. The seed fixes the workload; timing still varies."""

import asyncio
import random
import re
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass

from bot import manifest
from bot.sandbox import serving
from bot.sandbox.assistant.script import ask_approval, ask_question, question, say, use_tool, wait
from bot.sandbox.faults import Fault
from tests.chaos.invariants import OUTSIDE_TEXT, cards_of, is_left_waiting, times_sent, violations
from tests.chaos.witness import Witness
from tests.support.launch import launcher
from tests.support.process import BotProcess
from tests.support.slack_client import BOT, Team, labels, words
from tests.support.time_travel import speed_up

CHOICES = {"Allow once": "once", "Reject": "reject"}
SETTLES_WITHIN_S = 1200
PASSERS_BY = 8
OUTAGE_S = (450, 600)
"""Longer than Slack's retries."""


@dataclass(frozen=True)
class Weather:
    turns: int = 24
    seed: int = 1
    speed: float = 8
    socket_mode: bool = True
    reply_mode: str = "auto"
    database_url: str | None = None
    replicas: int = 1
    without: str | None = None
    people: int = 10
    kills: int = 10_000
    kill_every_s: float = 60
    kills_between_gaps: int = 20
    """The gaps are, in turn, an outage of every replica and a time in which no event is delivered."""
    outside_turn_rate: float = 0.1
    """The share of requests after whose turn somebody else starts one in the same session."""
    fault_rate: float = 0.05
    send_fault_rate: float = 0.2


class Storm:
    def __init__(self, weather, sandbox):
        self.weather, self.slack, self.assistant = weather, sandbox.slack, sandbox.assistant
        self.team = Team(self.slack)
        self.approvers = [self.team.approver, self.team.hire("Second")]
        self.intruder = self.team.hire("Intruder")
        self.threads, self.endured = [], Counter()
        self.written = defaultdict(list)
        """The jobs in each thread, by its root."""
        self.authorised_taps = defaultdict(set)
        self._deliveries, self._passers_by, self._outside_turns = [], [], []
        self.witness = self.assistant.faults = Witness(self.assistant, self.slack.workspace.now)
        self._dice, self._jobs = random.Random(weather.seed), 0
        self.assistant.improvise = self._script
        self.assistant.parallel_limit = 8
        self.assistant.quirks.history_shows_running_text = bool(weather.seed % 2)

    async def work(self, bots):
        self.slack.faults.at_random = self.assistant.faults.at_random = self._fault
        trouble = [asyncio.create_task(each) for each in (self._kill(bots), self._cut_streams())]
        try:
            await asyncio.gather(*map(self._person_at_work, range(self.weather.people)))
            await asyncio.gather(*self._passers_by, *self._outside_turns)
        finally:
            for task in trouble:
                task.cancel()
            await asyncio.wait(trouble)
        self.slack.faults.at_random = self.assistant.faults.at_random = lambda _call: None
        for bot in bots:
            if bot.process.returncode is not None:
                await bot.start()
        for _ in range(SETTLES_WITHIN_S // 5):
            await asyncio.sleep(5)
            for thread in self.threads:  # Its asker may have given up on it.
                await self._tap_what_is_open(self.team.approver, thread, self._dice)
            if not (found := violations(self)) or (self.weather.without and "was sent" in str(found)):
                break
        await asyncio.sleep(10)  # A late repeat would be a violation too.
        for task in (*self._deliveries, *self._passers_by):
            task.cancel()
        return violations(self)

    def _script(self, prompt):
        job = re.findall(r"job\d+", prompt)[-1]
        dice = random.Random(f"{self.weather.seed}{job}")

        def speech(part):
            count = dice.choice([5, 20, 40, 40, 1200] if part == "a" else [5, 20])
            text = "".join(f"{job}{part}{number}" + ("\n\n" if number % 15 == 14 else " ") for number in range(count))
            return say(text.strip(), every_s=min(0.2, 8 / count))

        approval, asking = ask_approval("payments.send", f"card-{job}"), ask_question(question(f"card-{job}", "A"))
        return [speech("a"), dice.choice([approval, approval, asking, use_tool("tap", wait(3)), wait(0)]), speech("b")]

    def _fault(self, call):
        rate = self.weather.send_fault_rate if call == "send" else self.weather.fault_rate
        # Start-up has no earlier state to protect, and refuses to run on a token that it cannot check.
        if call in ("auth.test", "apps.connections.open") or self._dice.random() > rate:
            return None
        kind = self._dice.choice(["lost answers", "lost answers", "lost requests", "429s", "5xx"])
        self.endured[kind] += 1
        return {
            "lost answers": Fault(takes_effect=True, drop=True),
            "lost requests": Fault(drop=True),
            "429s": Fault(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "2"}),
            "5xx": Fault(503, takes_effect=self._dice.random() < 0.5),
        }[kind]

    async def _kill(self, bots):
        while self.endured["kills"] < self.weather.kills:
            await asyncio.sleep(self.weather.kill_every_s * self._dice.uniform(0.2, 1))
            for bot in bots:
                if "leader" in (await bot.health())[1]:
                    await bot.kill()
                    self.witness.bot_was_killed(self._cards_with_buttons())
                    self.endured["kills"] += 1
                    await bot.start()
                    if self.endured["kills"] % self.weather.kills_between_gaps == 0:
                        await asyncio.sleep(self.weather.kill_every_s * self._dice.uniform(0.2, 1))
                        deaf_is_next = self.endured["outages"] > self.endured["deaf spells"]
                        await (self._deaf_spell() if deaf_is_next else self._outage(bots))
                    break

    async def _outage(self, bots):
        self.endured["outages"] += 1
        await asyncio.gather(*(bot.kill() for bot in bots))
        self.witness.bot_was_killed(self._cards_with_buttons())
        await self._gap()
        for bot in bots:
            await bot.start()

    async def _deaf_spell(self):
        """No kill comes meanwhile, so the bot must notice by itself."""
        self.endured["deaf spells"] += 1
        delivery = self.slack.delivery
        urls, delivery.request_urls = delivery.request_urls, []
        delivery.go_deaf()
        try:
            await self._gap()
        finally:
            delivery.request_urls = urls

    async def _gap(self):
        """The others soon wait for the bot, so passers-by keep writing."""
        for _ in range(PASSERS_BY):
            self._passers_by.append(asyncio.create_task(self._pass_by(len(self._passers_by))))
            await asyncio.sleep(self._dice.uniform(*OUTAGE_S) / PASSERS_BY)

    async def _pass_by(self, number):
        person, dice = self.team.hire(f"Passer{number}"), random.Random(f"{self.weather.seed}+{number}")
        thread, where = None, dice.choice([self.team.channel(f"C0SIDE{number:03d}"), person.direct_channel])
        for _ in range(dice.randint(1, 3)):
            thread, job = await self._ask(person, where, thread, dice)
        await self._see_through(person, thread, job, dice)

    def _cards_with_buttons(self):
        names = {
            _name(message)
            for thread in [*self.threads, *(approver.inbox for approver in self.approvers)]
            for message in thread.messages
            if set(labels(message)) - {"Add a reason"}
        }
        turns = [turn for session in self.assistant.sessions.values() for turn in session.turns]
        return {ident for ident, name in cards_of(turns) if name in names}

    async def _cut_streams(self):
        while True:
            await asyncio.sleep(self._dice.uniform(1, 8))
            if self.assistant.streams:
                self.assistant.cut(self._dice.choice(list(self.assistant.streams)))
                self.endured["cut streams"] += 1

    async def _person_at_work(self, number):
        person, channel = self.team.hire(f"Worker{number}"), self.team.channel(f"C0ROOM00{number % 4}")
        dice = random.Random(f"{self.weather.seed}-{number}")
        while len(self.assistant.prompts) < self.weather.turns:
            thread, where = None, dice.choice([channel, channel, person.direct_channel])
            for _ in range(dice.randint(1, 3)):
                thread, job = await self._ask(person, where, thread, dice)
                if dice.random() < 0.2:
                    _, job = await self._ask(person, where, thread, dice)
                await self._see_through(person, thread, job, dice)
                if self._dice.random() < self.weather.outside_turn_rate:
                    self._outside_turns.append(asyncio.create_task(self._turn_from_outside(thread)))

    async def _turn_from_outside(self, thread):
        """It races the thread's next request. Only its approval may reach Slack, and only by DM."""
        await asyncio.sleep(self._dice.uniform(0, 3))
        if not (sessions := self._sessions_of(thread)) or sessions[-1].running:
            return
        self._jobs += 1
        name = f"card-job{self._jobs}"
        steps = [say(OUTSIDE_TEXT), ask_approval("payments.send", name), say(OUTSIDE_TEXT)]
        turn = self.assistant.start_turn(sessions[-1], OUTSIDE_TEXT, steps)
        turn.source = self._dice.choice(["cloud", "telegram", "workflow"])
        self.endured["turns from outside"] += 1
        for _ in range(SETTLES_WITHIN_S // 2):
            await asyncio.sleep(2)
            if turn.outcome:
                return
            for copy in self._dice.choice(self.approvers).inbox.messages:
                if _name(copy) == name and (offered := [label for label in CHOICES if label in labels(copy)]):
                    await self._race(copy, offered, self._dice)

    def _sessions_of(self, thread):
        link_ends = thread.ts.replace(".", "")
        return [session for session in self.assistant.sessions.values() if session.description.endswith(link_ends)]

    async def _ask(self, person, channel, thread, dice):
        self._jobs += 1
        job = f"job{self._jobs}"
        text = job if thread and dice.random() < 0.4 else f"{BOT} {job}"
        message = person.write(text, channel, thread.ts if thread else None)
        if not thread:
            self.threads.append(thread := self.team.thread(message))
        self.written[thread.ts].append(job)
        repeats = dice.choice([1, 1, 2])
        self.endured["repeated events"] += repeats - 1

        async def deliver():
            if not any(await asyncio.gather(*(person.announce(message) for _ in range(repeats)))):
                self.endured["undelivered messages"] += 1

        self._deliveries.append(asyncio.create_task(deliver()))
        await asyncio.wait(self._deliveries[-1:], timeout=5)  # Nobody waits for Slack's retries.
        return thread, job

    async def _see_through(self, person, thread, job, dice):
        """Taps whatever is open until the job's turn has ended. The invariants catch one that never does."""
        for _ in range(SETTLES_WITHIN_S // 2):
            turns = [turn for session in self._sessions_of(thread) for turn in session.turns]
            ended = any(turn.outcome and job in turn.prompt.split() for turn in turns)
            caught_out = self.weather.without and max(times_sent(self.assistant).values(), default=0) > 1
            if ended or caught_out or any(map(is_left_waiting, thread.messages)):
                return
            await asyncio.sleep(2)
            await self._tap_what_is_open(person, thread, dice)

    async def _tap_what_is_open(self, person, thread, dice):
        for card in thread.messages:
            if "Submit" in labels(card):
                self.authorised_taps[_name(card)].add(str([[{"label": "A"}]]))
                await person.tap(card, "Submit", {"pick:0": "1"})
            elif offered := [label for label in CHOICES if label in labels(card)]:
                await self._race(card, offered, dice)  # A stalled card offers one; after an expired Allow, both.
            elif "Send again" in labels(card):
                await self._check_before_sending_again(person, card)
            elif (
                release := {"Start now", "Go without it", "Start as a new task"} & set(labels(card))
            ) and not is_left_waiting(card):
                self.endured["taps on held requests"] += 1
                await person.tap(card, release.pop())

    async def _check_before_sending_again(self, person, held):
        """As the bot asks of whoever sent something that it can't account for."""
        job = re.findall(r"job\d+", words(held))[0]
        self.endured["unconfirmed sends"] += 1
        await person.tap(held, "Cancel" if job in times_sent(self.assistant) else "Send again")

    async def _race(self, card, offered, dice):
        taps = [(self.intruder, card, "Always allow")]
        for approver in dice.sample(self.approvers, dice.randint(1, 2)):
            copies = [
                copy
                for copy in approver.inbox.messages[-30:]
                if _name(copy) == _name(card) and "Reject" in labels(copy)
            ]
            label = dice.choice(offered)
            self.authorised_taps[_name(card)].add(CHOICES[label])
            taps.append((approver, dice.choice([card, *copies]), label))
        self.endured["racing taps"] += len(taps)
        # A button may vanish between the look and the tap.
        await asyncio.gather(*(person.tap(on, label) for person, on, label in taps), return_exceptions=True)


def _name(message):
    """None for a reminder, which may hold several cards."""
    return None if "🔔" in message.text else next(iter(re.findall(r"card-job\d+", message.text)), None)


async def blow(weather, folder):
    """Returns the storm, with what it endured, and the invariants that it broke."""
    epoch = time.time()
    now = speed_up(asyncio.get_running_loop(), weather.speed, epoch)
    async with serving.sandbox(manifest.load(), now) as sandbox, AsyncExitStack() as stack:
        storm = Storm(weather, sandbox)
        settings = sandbox.settings(socket_mode=weather.socket_mode)
        settings |= {"APPROVERS": ",".join(person.id for person in storm.approvers), "REPLY_MODE": weather.reply_mode}
        settings |= {"DATABASE_URL": weather.database_url} if weather.database_url else {}
        program = launcher(speed=weather.speed, epoch=epoch, without=weather.without)
        bots = [await stack.enter_async_context(BotProcess(settings, folder, program)) for _ in range(weather.replicas)]
        sandbox.slack.delivery.request_urls = [] if weather.socket_mode else [bot.events_url for bot in bots]
        found = await storm.work(bots)
        crashes = [
            line
            for bot in bots
            for line in bot.log.read_text().splitlines()
            if "Traceback" in line or "will be tried again" in line or "be handled" in line
        ]
        return storm, found + crashes
