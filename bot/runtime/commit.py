"""Writes changes to the store in batches. A task goes in one transaction with its events and audit entries."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from bot.store.audit import Entry
from bot.store.errors import StoreError
from bot.store.records import Changes, Records

MOST_REFUSALS = 3

Snapshot = Callable[[], Changes]
"""Gives the rows to write as they are at that moment, so that many changes cost one write."""


@dataclass
class _Unsaved:
    snapshot: Snapshot | None = None
    handled: list[int] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    on_stored: list[Callable[[], None]] = field(default_factory=list)


class Commits:
    def __init__(self, records: Records, wake: Callable[[], None]) -> None:
        self._records = records
        self._wake = wake
        self._unsaved: dict[str, _Unsaved] = {}
        self._refusals: Counter[str] = Counter()
        self.audited = asyncio.Event()
        """Set when audit entries have been stored."""

    def has_unsaved(self, key: str) -> bool:
        return key in self._unsaved

    def add(
        self,
        key: str,
        snapshot: Snapshot | None = None,
        *,
        event: int | None = None,
        entries: Iterable[Entry] = (),
        on_stored: Callable[[], None] | None = None,
    ) -> None:
        unsaved = self._unsaved.setdefault(key, _Unsaved())
        unsaved.snapshot = snapshot or unsaved.snapshot
        unsaved.handled += [] if event is None else [event]
        unsaved.entries += entries
        unsaved.on_stored += [on_stored] if on_stored else []
        self._wake()

    def stored(self, key: str, snapshot: Snapshot | None = None) -> asyncio.Future[None]:
        """Done once all that has been added under the key is on disk."""
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.add(key, snapshot, on_stored=lambda: None if done.cancelled() else done.set_result(None))
        return done

    def store_document(self, key: str, body: str | None) -> asyncio.Future[None]:
        """None removes it. It is written whether or not the result is awaited."""
        return self.stored(key, lambda: Changes(documents={key: body}))

    def next_flush(self) -> asyncio.Future[None]:
        """Done once all that has been added so far, under any key, has been offered to the store."""
        return self.stored("")

    def take_unwritable(self) -> dict[str, list[int]]:
        """Gives up the keys that the store keeps refusing while it takes others. Each comes with its events."""
        keys = [key for key, refusals in self._refusals.items() if refusals >= MOST_REFUSALS]
        for key in keys:
            del self._refusals[key]
        return {key: self._unsaved.pop(key).handled for key in keys}

    async def flush(self) -> tuple[list[int], StoreError | None]:
        """The events that are now stored as handled, and why the rest could not be written."""
        batch, self._unsaved = self._unsaved, {}
        changes = {key: _changes(unsaved) for key, unsaved in batch.items()}
        failure = await self._write(changes.values())
        failed = list(batch) if failure else []
        if failure and len(batch) > 1:  # One record that the store refuses must not hold up the others.
            failed = [key for key in batch if await self._write([changes[key]])]
            if any(changes[key].saved for key in batch.keys() - failed):
                # A document alone is never given up, since whoever waits for it would wait for ever.
                self._refusals.update(key for key in failed if changes[key].saved or changes[key].handled)
        for key in failed:
            self._put_back(key, batch.pop(key))
        for key, unsaved in batch.items():
            self._refusals.pop(key, None)
            if changes[key].entries:
                self.audited.set()
            for tell in unsaved.on_stored:
                tell()
        return [event for unsaved in batch.values() for event in unsaved.handled], failure if failed else None

    async def _write(self, each: Iterable[Changes]) -> StoreError | None:
        together = Changes()
        for changes in each:
            together.extend(changes)
        try:
            if together != Changes():
                await self._records.write(together)
        except StoreError as error:
            return error
        return None

    def _put_back(self, key: str, unsaved: _Unsaved) -> None:
        if newer := self._unsaved.get(key):
            unsaved.snapshot = newer.snapshot or unsaved.snapshot
            unsaved.handled += newer.handled
            unsaved.entries += newer.entries
            unsaved.on_stored += newer.on_stored
        self._unsaved[key] = unsaved


def _changes(unsaved: _Unsaved) -> Changes:
    changes = unsaved.snapshot() if unsaved.snapshot else Changes()
    changes.extend(Changes(handled=unsaved.handled, entries=unsaved.entries))
    return changes
