"""What all tasks share."""

from dataclasses import dataclass

from bot.assistant.client import Assistant
from bot.background import Background
from bot.policy import Policy
from bot.runtime.alerts import Alerts
from bot.runtime.authority import Authority
from bot.runtime.budget import Budget
from bot.runtime.catch_up.gaps import Gaps
from bot.runtime.commit import Commits
from bot.runtime.messenger import Messenger
from bot.runtime.meter import Meter
from bot.runtime.polling import Polling
from bot.runtime.queue import SlotQueue
from bot.runtime.session_list import SessionList
from bot.settings import Settings
from bot.slack.api import Identity, Slack
from bot.slack.directory import Directory
from bot.slack.outbox.lanes import Lanes
from bot.store.audit import Audit
from bot.store.documents import Documents
from bot.store.inbox import Inbox
from bot.store.records import Records
from bot.store.spend import Spend


@dataclass(frozen=True)
class Services:
    settings: Settings
    policy: Policy
    slack: Slack
    identity: Identity
    directory: Directory
    lanes: Lanes
    authority: Authority
    messenger: Messenger
    assistant: Assistant
    session_list: SessionList
    polling: Polling
    alerts: Alerts
    queue: SlotQueue
    inbox: Inbox
    gaps: Gaps
    records: Records
    documents: Documents
    commits: Commits
    audit: Audit
    spend: Spend
    budget: Budget
    meter: Meter
    background: Background
