"""Decides, as a call arrives, whether it gets everything, only what it needs, or a refusal."""

from collections.abc import Callable
from time import monotonic

from altquery.errors import Overloaded
from altquery.settings import ListenSettings

# Seconds that calls wait before the server sees them.
FRUGAL_WAIT, REFUSING_WAIT = 0.2, 0.4
# A burst may queue for that long. Once calls are being refused it is no burst, and the queue is kept short.
STRICTER, STRICT_FOR = 0.1, 1.0


class Overload:
    """Two signs: many calls being answered (a slow cluster), and calls waiting for the CPU."""

    def __init__(self, settings: ListenSettings) -> None:
        self._most = {False: settings.max_calls, True: settings.max_streams}
        self._open = {False: 0, True: 0}
        self._strict_until = 0.0
        self.queue_wait: Callable[[], float] = float

    def enter(self, stream: bool) -> bool:
        """Whether the call must be frugal. Unless this raises, `leave` must follow."""
        now = monotonic()
        wait = self.queue_wait() / (STRICTER if now < self._strict_until else 1)
        if wait > REFUSING_WAIT:
            self._strict_until = now + STRICT_FOR
        if wait > REFUSING_WAIT or self._open[stream] >= self._most[stream]:
            raise Overloaded("The server is overloaded. Try another replica, or again later.")
        self._open[stream] += 1
        return wait > FRUGAL_WAIT or 2 * self._open[False] > self._most[False] + 1

    def leave(self, stream: bool) -> None:
        self._open[stream] -= 1
