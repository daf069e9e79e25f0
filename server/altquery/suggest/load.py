"""When many people type at once, costly work waits for a pause so that first replies need not."""

from asyncio import get_running_loop
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, process_time

BUSY = 0.5  # of one core
WINDOW = 0.05  # seconds over which that is measured
LATE = 0.003  # seconds
PAUSE = 0.25  # seconds without a keystroke; longer than the gap between a typist's keys


class Load:
    """Allows so many keystrokes their costly work in each window: one more while calm, half when busy."""

    def __init__(self) -> None:
        self.keystrokes = 0  # being answered, on all streams
        self._allowed, self._asked = 2, 0

    @contextmanager
    def answering(self) -> Iterator[None]:
        self.keystrokes += 1
        try:
            yield
        finally:
            self.keystrokes -= 1

    def admits(self) -> bool:
        """Always, when nobody else is being answered."""
        if not self._asked:
            get_running_loop().call_later(WINDOW, self._end_window, monotonic(), process_time())
        self._asked += 1
        return self.keystrokes <= 1 or self._asked <= self._allowed

    def _end_window(self, started: float, used: float) -> None:
        elapsed = monotonic() - started
        # A process that others keep from the CPU uses little of it, but its timers are late.
        if process_time() - used > BUSY * elapsed or elapsed > WINDOW + LATE:
            self._allowed //= 2
        elif self._asked >= self._allowed or self._allowed < 2:
            self._allowed += 1
        self._asked = 0
