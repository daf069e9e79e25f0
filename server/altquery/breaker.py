"""A circuit breaker: nobody waits for a service that is known to be down."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextvars import Context

from altquery.errors import AltqueryError, Unavailable

RETRY_SECONDS = 0.25

_log = logging.getLogger(__name__)


class Breaker:
    """A failed call only raises suspicion, and the breaker's own check decides.

    So no caller can open it for the others with a short deadline or a costly query.
    """

    def __init__(self, name: str, check: Callable[[], Awaitable[object]], patience: float) -> None:
        self._name, self._check, self._patience = name, check, patience
        self._fault = ""
        self._checking: asyncio.Task[None] | None = None

    def raise_if_open(self) -> None:
        if self._fault:
            raise Unavailable(self._fault)

    def suspect(self) -> None:
        if not self._checking or self._checking.done():
            # In a context of its own, free of the caller's deadline.
            self._checking = asyncio.create_task(self._check_until_well(), context=Context())

    def close(self) -> None:
        if self._checking:
            self._checking.cancel()

    async def _check_until_well(self) -> None:
        while fault := await self._find_fault():
            if not self._fault:
                _log.warning("%s It is left out until it answers.", fault)
            self._fault = fault
            await asyncio.sleep(RETRY_SECONDS)
        if self._fault:
            _log.info("%s answers again.", self._name)
        self._fault = ""

    async def _find_fault(self) -> str:
        try:
            async with asyncio.timeout(self._patience):
                await self._check()
        except TimeoutError:
            return f"{self._name} did not answer within {self._patience:g} s."
        except AltqueryError as error:
            return str(error)
        return ""
