"""A task as it is stored."""

from pydantic import TypeAdapter

from bot.core.task import Task

_TASK = TypeAdapter(Task)


def dump(task: Task) -> str:
    return _TASK.dump_json(task).decode()


def load(record: str) -> Task:
    """Raises `ValueError` if it is not a task."""
    return _TASK.validate_json(record)


def load_if_readable(record: str) -> Task | None:
    try:
        return load(record)
    except ValueError:
        return None
