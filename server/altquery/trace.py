"""One request's helpers, their time budget, and the record of what became of them."""

import asyncio
import logging
from collections.abc import Coroutine
from time import perf_counter
from typing import Any, Self, TypeVar

from altquery import allowance
from altquery.errors import AltqueryError
from altquery.observe import metrics, spans
from altquery.vet.gate import Refusal

T = TypeVar("T")

OPENSEARCH = "opensearch"
SHED = "overload"  # named in place of the optional work that a crowded server left out
HELPERS_SHARE = 0.4  # of the time that a call has left

_log = logging.getLogger(__name__)


async def outcome(helper: "asyncio.Task[T | None] | None") -> T | None:
    """None too when it was never started."""
    return await helper if helper else None


class Trace:
    """Leaving the block cancels whatever still runs."""

    def __init__(self, budget: float) -> None:
        self.left_out: list[str] = []
        self.refusals: list[Refusal] = []
        self.timings_ms: dict[str, float] = {}
        self._deadline = asyncio.get_running_loop().time() + min(
            budget, HELPERS_SHARE * allowance.seconds_left()
        )
        self._tasks: list[asyncio.Task[Any]] = []
        self._lap = perf_counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()

    def start(self, name: str, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T | None]":
        """Runs a helper beside the request. One that fails or is late gives None, and is named."""
        task = asyncio.create_task(self._survive(name, work))
        task.add_done_callback(lambda _: work.close())  # it may be cancelled before it starts
        self._tasks.append(task)
        return task

    def leave_out(self, name: str) -> None:
        if name not in self.left_out:
            self.left_out.append(name)

    def failed(self, name: str, error: Exception) -> None:
        if not isinstance(error, AltqueryError | TimeoutError):
            _log.error("%s was left out", name, exc_info=error)
        self.leave_out(name)

    def lap(self, stage: str) -> None:
        """Notes the time since the stage before."""
        self._lap, started = perf_counter(), self._lap
        seconds = self._lap - started
        self.timings_ms[stage] = 1000 * seconds
        metrics.labelled(metrics.STAGE_SECONDS, stage).observe(seconds)
        spans.note_stage(stage, seconds)

    async def _survive(self, name: str, work: Coroutine[Any, Any, T]) -> T | None:
        try:
            async with asyncio.timeout_at(self._deadline):
                return await work
        except Exception as error:
            self.failed(name, error)
            return None
