"""Structured logs that hold no tokens and no message text."""

import logging
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import structlog
from structlog.typing import EventDict, WrappedLogger


def configure(*, quiet: bool = False) -> None:
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            _exception_without_values,
            structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR if quiet else logging.INFO),
        logger_factory=lambda *_: _Stderr(),
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)


class _Stderr:
    """Drops a line that can't be written, as on a full disk: the work matters more than its log."""

    def write(self, line: str) -> None:
        # Not through sys.stderr's buffer, whose failing flush would spoil the exit status.
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{line}\n".encode(errors="backslashreplace"))

    debug = info = warning = error = critical = write


def _exception_without_values(_logger: WrappedLogger, _level: str, event: EventDict) -> EventDict:
    """An exception's text may quote a payload, so only its type and path are kept."""
    error = event.pop("exc_info", None)
    if error is True:
        error = sys.exception()
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-8:]
        event["error"] = type(error).__name__
        event["at"] = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames]
    return event


class _LibraryHandler(logging.Handler):
    """Bolt and the Slack SDK log whole payloads, so a library's record is reduced to where it arose."""

    def emit(self, record: logging.LogRecord) -> None:
        structlog.get_logger().warning(
            "a library reported a problem",
            source=f"{record.name}:{record.funcName}:{record.lineno}",
            exc_info=record.exc_info[1] if record.exc_info else None,
        )
