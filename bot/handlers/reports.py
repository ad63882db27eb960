"""`usage` and `audit`."""

import csv
import io

from bot import clock
from bot.core.change import AuditEvent, AuditFact
from bot.core.ids import ChannelId
from bot.core.refusal import Reason, Refusal
from bot.core.task import Task
from bot.handlers.caller import AuditedRefusal, Caller
from bot.runtime.direct_file import DirectFile
from bot.runtime.month import Month
from bot.runtime.services import Services
from bot.store.audit import Entry
from bot.views import audit_entry, audit_sheet
from bot.views import usage as views

SHEET_MB = 100


async def usage(caller: Caller, channel: ChannelId, typed: str | None, services: Services) -> None:
    month = _month(typed)
    if await services.authority.is_operator(caller.user):
        totals = await services.spend.totals(month.start, month.end, None)
        answer = views.everyone(month.name, totals, services.budget.micros if month == Month.current() else None)
    else:
        await services.authority.requester(caller.user, channel)
        answer = views.own(month.name, await services.spend.totals(month.start, month.end, caller.user))
    for message in answer:
        caller.answer(services.messenger, message)


async def audit(caller: Caller, task: Task, typed: str | None, services: Services) -> None:
    def entry(event: AuditEvent, detail: str) -> Entry:
        fact = AuditFact(event, None, caller.user, "audit", caller.place, detail)
        return audit_entry.entry(services.identity.team, task, fact, clock.now())

    month, file = _month(typed), DirectFile(services, caller.event.identity, caller.user)
    try:
        is_operator = await services.authority.is_operator(caller.user)
        if not (is_operator and (await services.directory.person(caller.user)).full_member):
            raise Refusal(Reason.MAY_NOT_AUDIT)
        if not await file.resume():
            sheet, entries = await _sheet(month, services)
            recorded = entry("exported", f"{month}: {entries} entries")
            await file.send(f"mobilerun-audit-{month}.csv", sheet, audit_sheet.caption(month.name, entries), recorded)
    except Refusal as refusal:
        raise AuditedRefusal(refusal, entry("refused", f"{refusal.reason}: {month}")) from None
    caller.point_to_direct_messages(services.messenger, audit_sheet.SENT)


async def _sheet(month: Month, services: Services) -> tuple[bytes, int]:
    content, entries = io.BytesIO(), 0
    text = io.TextIOWrapper(content, audit_sheet.ENCODING, newline="", write_through=True)
    sheet = csv.writer(text, quoting=csv.QUOTE_ALL)
    sheet.writerow(audit_sheet.COLUMNS)
    async for line in services.audit.search(month.start, month.end, None, None):
        sheet.writerow(audit_sheet.cells(line))
        entries += 1
        if content.tell() > SHEET_MB * 2**20:
            raise Refusal(Reason.AUDIT_TOO_LARGE, limit=SHEET_MB)
    return content.getvalue(), entries


def _month(typed: str | None) -> Month:
    month = Month.read(typed or "")
    if not month or month > Month.current():
        raise Refusal(Reason.NO_SUCH_MONTH, typed=typed or "", example=str(Month.current()))
    return month
