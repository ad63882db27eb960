"""The demo's bot, in a process of its own so that the page can really kill it."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from bot.problems import SetupError

_WATCH_EVERY_S = 0.1


class KillableBot:
    def __init__(self, run: Callable[[], None]) -> None:
        self._run = run
        self._process: BaseProcess | None = None
        self._killed = False

    async def keep_running(self) -> None:
        """Starts another process after each kill. One that ends by itself ends the demo."""
        while True:
            process = multiprocessing.get_context("spawn").Process(target=_run_while_parent_lives, args=(self._run,))
            process.start()
            self._process, self._killed = process, False
            try:
                while process.is_alive():
                    await asyncio.sleep(_WATCH_EVERY_S)
            finally:
                process.kill()
                process.join()
            if not self._killed:
                raise SetupError(f"The demo's bot ended by itself, with exit code {process.exitcode}.")

    def kill(self) -> None:
        """SIGKILL, so the bot saves nothing and closes nothing."""
        if self._process:
            self._killed = True
            self._process.kill()


def _run_while_parent_lives(run: Callable[[], None]) -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches both processes, and the parent ends this one.
    threading.Thread(target=end_with_parent, daemon=True).start()
    run()
