"""A mention by a workflow or an app. It has no person to tell, so a refusal goes to the log."""

from collections.abc import Sequence
from dataclasses import replace

import structlog

from bot.core.change import Input
from bot.core.requests import Request
from bot.core.rules.asking import AppStartsTask
from bot.core.rules.notifying import Say
from bot.core.task import Task
from bot.handlers import limits
from bot.runtime.services import Services
from bot.slack import markup
from bot.slack.events import MessagePosted
from bot.slack.payloads import SLACKBOT
from bot.views import notes

log = structlog.get_logger()


async def mentioned(
    event: MessagePosted, task: Task, services: Services, admission: limits.Admission
) -> Sequence[Input]:
    post = replace(event.post, text=markup.without_address(event.post.text, services.identity.bot_user))
    listed = next((each for each in event.app_ids if each in services.settings.allowed_apps), None)
    if post.user == SLACKBOT:
        ignored = "Slackbot can't start a task, since anyone can set a reminder"
    elif not listed:
        ignored = "to let this app start tasks, add one of its ids to ALLOWED_APPS"
    elif not services.authority.serves(event.channel):
        ignored = "the channel is not in ALLOWED_CHANNELS"
    elif task.exists:
        ignored = "an app can start a task, but not continue, stop or decide one"
    elif post.is_empty or limits.too_long(post):
        return [Say(notes.app_request_unusable(limits.MESSAGE_CHARS))]
    elif not admission.admits_app(listed, float(post.ts)):
        return [Say(notes.app_too_fast(limits.TASKS_PER_APP_HOUR))]
    else:
        await admission.pace_start()
        return [AppStartsTask(listed, Request(post, float(post.ts), mentioned=True), event.missed)]
    log.info(f"ignored a mention by an app: {ignored}", ids=event.app_ids, channel=event.channel)
    return []
