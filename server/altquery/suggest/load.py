"""When many people type at once, costly work waits for a pause so that first replies need not."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, process_time

BUSY = 0.5  # of one core
WINDOW = 0.05  # seconds over which that is measured
PAUSE = 0.25  # seconds without a keystroke; longer than the gap between a typist's keys


class Load:
    """Allows so many keystrokes their costly work in each window: one more while calm, half when busy."""

    def __init__(self) -> None:
        self.keystrokes = 0  # being answered, on all streams
        self._allowed, self._asked = 2, 0
        self._since = monotonic(), process_time()

    @contextmanager
    def answering(self) -> Iterator[None]:
        self.keystrokes += 1
        try:
            yield
        finally:
            self.keystrokes -= 1

    def admits(self) -> bool:
        """Always, when nobody else is being answered."""
        now, (then, used) = monotonic(), self._since
        if now - then >= WINDOW:
            self._since = now, process_time()
            if self._since[1] - used > BUSY * (now - then):
                self._allowed //= 2
            elif self._asked >= self._allowed or self._allowed < 2:
                self._allowed += 1
            self._asked = 0
        self._asked += 1
        return self.keystrokes <= 1 or self._asked <= self._allowed
