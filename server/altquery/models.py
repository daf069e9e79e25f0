"""A bundle's models, behind whichever host runs them."""

import asyncio
from dataclasses import dataclass

from altquery.bundle.contents import Bundle, Parts
from altquery.decode.completer import Completer
from altquery.decode.rewriter import Rewriter
from altquery.hosts.guarded import GuardedHost
from altquery.hosts.protocol import ModelHost
from altquery.settings import ServeSettings
from altquery.understand.broder import BroderClassifier
from altquery.understand.intent import IntentClassifier
from altquery.understand.thought import Thinker


@dataclass(frozen=True)
class Models:
    """Each is None when the bundle lacks it."""

    thinker: Thinker | None
    completer: Completer | None
    rewriter: Rewriter | None
    intent: IntentClassifier | None
    broder: BroderClassifier | None

    @classmethod
    def of(cls, parts: Parts, host: ModelHost) -> "Models":
        return cls(
            Thinker(host, parts.pieces) if parts.pieces else None,
            Completer(host, parts.alphabet) if parts.alphabet else None,
            Rewriter(host, parts.lexicon) if parts.lexicon else None,
            IntentClassifier(host, parts.intent) if parts.intent else None,
            BroderClassifier(host, parts.broder) if parts.broder else None,
        )


async def open_host(bundle: Bundle, triton: str) -> ModelHost:
    """Imported here so that a server with Triton never loads torch."""
    if triton:
        from altquery.hosts.triton import TritonHost

        return TritonHost(triton, bundle.id, bundle.models)
    from altquery.hosts.embedded import EmbeddedHost

    return await asyncio.to_thread(EmbeddedHost, bundle.models)


def guarded(host: ModelHost, bundle: Bundle, settings: ServeSettings) -> ModelHost:
    """A search needs a few inferences in a row, so one that takes half the budget is of no use."""
    return GuardedHost(host, bundle.models, settings.source_budget / 2) if settings.triton else host
