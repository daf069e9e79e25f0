"""Measures how many calls wait inside gRPC.

grpc.aio hands over one call every other turn of the event loop. When the CPU is short, the rest queue where
no count of open calls can see them. So the server sends itself empty calls through the same queue.
"""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory
from time import monotonic

import grpc

CALLS_BETWEEN, SECONDS_BETWEEN = 16, 0.025  # at least, so that measuring costs little
_PATH = "/altquery/Queue"  # of no method: a registered one, such as the health check, has a queue of its own


class QueueGauge:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._ping: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(_PATH)
        self._sent: dict[object, int] = {}  # the count of calls when each ping left, oldest first
        self._calls, self._due_at_call = 0, CALLS_BETWEEN
        self._due_at_time = 0.0

    def queued(self) -> int:
        """For each call that arrives: about how many were before it when it joined the queue.

        Those handed over since the oldest ping left were all in the queue then.
        """
        self._calls += 1
        if self._calls >= self._due_at_call and (now := monotonic()) >= self._due_at_time:
            self._due_at_call, self._due_at_time = self._calls + CALLS_BETWEEN, now + SECONDS_BETWEEN
            call = self._ping(b"")
            self._sent[call] = self._calls
            call.add_done_callback(self._answered)
        return self._calls - next(iter(self._sent.values()), self._calls)

    def _answered(self, call: object) -> None:
        del self._sent[call]


@asynccontextmanager
async def gauging(server: grpc.aio.Server) -> AsyncIterator[QueueGauge]:
    """Before the server starts. The socket is in a folder that only this user can enter."""
    with TemporaryDirectory(prefix="altquery-") as folder:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            # A socket's path has room for about 100 bytes, and TMPDIR may be longer or hold a % or a #.
            short = f"/proc/self/fd/{descriptor}" if sys.platform == "linux" else folder
            server.add_insecure_port(address := f"unix:{short}/queue")
            async with grpc.aio.insecure_channel(address) as channel:
                yield QueueGauge(channel)
        finally:
            os.close(descriptor)
