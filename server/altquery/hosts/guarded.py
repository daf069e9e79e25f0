"""A remote host behind a circuit breaker for each model."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from time import monotonic

from altquery.arrays import Array
from altquery.breaker import Breaker
from altquery.errors import Unavailable
from altquery.hosts.calls import warm_up
from altquery.hosts.protocol import ExportedModel, ModelHost

SUSPICIOUS = 0.02  # seconds that a call had waited when it was given up


class GuardedHost:
    def __init__(self, host: ModelHost, models: Mapping[str, ExportedModel], patience: float) -> None:
        """A model that needs more than `patience` seconds for one inference counts as down."""
        self._host = host
        self._breakers = {
            name: Breaker(f"The model {name}", partial(warm_up, host, {name: model}), patience)
            for name, model in models.items()
        }

    async def infer(self, model: str, tensors: Mapping[str, Array]) -> list[Array]:
        breaker, started = self._breakers[model], monotonic()
        breaker.raise_if_open()
        try:
            with suppress(Unavailable):  # models keep no state, so the next replica can take the call
                return await self._host.infer(model, tensors)
            return await self._host.infer(model, tensors)
        except (Unavailable, asyncio.CancelledError) as error:
            if isinstance(error, Unavailable) or monotonic() - started > SUSPICIOUS:
                breaker.suspect()
            raise

    async def close(self) -> None:
        for breaker in self._breakers.values():
            breaker.close()
        await self._host.close()
