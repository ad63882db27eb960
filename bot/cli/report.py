"""What `doctor` prints: one line for each check."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.problems import SetupError


class NotChecked(Exception):
    """The check could not be made, so it shows nothing either way."""


class Report:
    def __init__(self) -> None:
        self.healthy = True

    @contextmanager
    def line(self, subject: str) -> Iterator[list[str]]:
        findings: list[str] = []
        try:
            yield findings
            print(f"ok    {subject}: {' '.join(findings)}", flush=True)
        except NotChecked as reason:
            print(f"--    {subject}: not checked, because {reason}", flush=True)
        except SetupError as error:
            self.healthy = False
            for problem in error.problems:
                print(f"FAIL  {subject}: {problem}", flush=True)
