"""When many people type at once, costly work waits for a pause so that first replies need not."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, process_time

BUSY = 0.5  # of one core
WINDOW = 0.05  # seconds over which that is measured
PAUSE = 0.25  # seconds without a keystroke; longer than the gap between a typist's keys


class Load:
    def __init__(self) -> None:
        self.keystrokes = 0  # being answered, on all streams
        self._since = monotonic(), process_time()
        self._busy = False

    @contextmanager
    def answering(self) -> Iterator[None]:
        self.keystrokes += 1
        try:
            yield
        finally:
            self.keystrokes -= 1

    async def make_way(self) -> None:
        """Returns at once unless others are being answered too. Most waits end with the next keystroke."""
        if self.keystrokes > 1 and self._is_busy():
            await asyncio.sleep(PAUSE)

    def _is_busy(self) -> bool:
        now, (then, used) = monotonic(), self._since
        if now - then >= WINDOW:
            self._since = now, process_time()
            self._busy = self._since[1] - used > BUSY * (now - then)
        return self._busy
