"""Decides, as a call arrives, whether it gets everything, only what it needs, or a refusal."""

from time import monotonic

from altquery.errors import Overloaded
from altquery.settings import ListenSettings

FRUGAL_FOR = 1.0  # seconds after a refusal: nobody gets extras while others get nothing


class Overload:
    """Counts the calls being answered, as when the cluster is slow, and those that wait for the CPU."""

    def __init__(self, settings: ListenSettings) -> None:
        self._most_calls, self._most_streams = settings.max_calls, settings.max_streams
        self._open = {False: 0, True: 0}  # by whether they are streams
        self._frugal_until = 0.0

    def enter(self, stream: bool, queued: int) -> bool:
        """Whether the call must be frugal. Unless this raises, `leave` must follow."""
        ahead = self._open[False] + queued
        if ahead >= self._most_calls:
            self._frugal_until = monotonic() + FRUGAL_FOR
        if ahead >= self._most_calls or (stream and self._open[True] >= self._most_streams):
            raise Overloaded("The server is overloaded. Try another replica, or again later.")
        self._open[stream] += 1
        return 2 * ahead > self._most_calls or monotonic() < self._frugal_until

    def leave(self, stream: bool) -> None:
        self._open[stream] -= 1
