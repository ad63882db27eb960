"""The metrics that describe the tasks in memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from bot import clock, metrics
from bot.core.ids import TaskKey
from bot.runtime.runner import TaskRunner


@contextmanager
def measuring(runners: Mapping[TaskKey, TaskRunner]) -> Iterator[None]:
    """They are 0 afterwards, or a replica that has stopped leading would count the cards a second time."""

    def ages() -> list[float]:
        tasks = [runner.task for runner in list(runners.values())]
        return [clock.now() - card.opened_at for task in tasks for card in task.undecided_cards]

    metrics.open_cards.set_function(lambda: len(ages()))
    metrics.oldest_card_age.set_function(lambda: max(ages(), default=0))
    metrics.queue_depth.set_function(lambda: sum(bool(runner.task.queued) for runner in list(runners.values())))
    try:
        yield
    finally:
        for gauge in (metrics.open_cards, metrics.oldest_card_age, metrics.queue_depth):
            gauge.set_function(lambda: 0)
