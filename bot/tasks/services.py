"""What all tasks share."""

from dataclasses import dataclass, field

from bot.assistant.client import Assistant
from bot.background import Background
from bot.policy import Policy
from bot.settings import Settings
from bot.slack.api import Identity, Slack
from bot.slack.directory import Directory
from bot.slack.outbox.lanes import Lanes
from bot.store.audit import Audit
from bot.store.inbox import Inbox
from bot.store.records import Records
from bot.tasks.authority import Authority
from bot.tasks.exhaustion import Exhaustion
from bot.tasks.limits import RequestRate
from bot.tasks.slots import Slots


@dataclass(frozen=True)
class Services:
    settings: Settings
    policy: Policy
    slack: Slack
    identity: Identity
    directory: Directory
    lanes: Lanes
    authority: Authority
    assistant: Assistant
    exhaustion: Exhaustion
    inbox: Inbox
    records: Records
    audit: Audit
    background: Background = field(default_factory=Background)
    slots: Slots = field(default_factory=Slots)
    request_rate: RequestRate = field(default_factory=RequestRate)
