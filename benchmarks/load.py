"""Clients that each send their next request when the last is answered, and a table of what they saw."""

import asyncio
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from altquery.errors import Overloaded, TooLate, Unavailable

HEADINGS = ("Calls", "A second", "p50, ms", "p99, ms", "Degraded", "Refused")


@dataclass
class Measured:
    waits: list[float] = field(default_factory=list)  # of the answered calls, in seconds
    degraded: int = 0
    refused: int = 0
    seconds: float = 0.0

    @property
    def throughput(self):
        return len(self.waits) / self.seconds

    def cells(self):
        times = [f"{1000 * each:.2f}" for each in np.percentile(self.waits or [np.nan], [50, 99])]
        return len(self.waits), f"{self.throughput:.0f}", *times, self.degraded, self.refused


async def drive(senders, items, seconds=float("inf")):
    """Until the items or the seconds run out. A sender gives whether its answer was degraded."""
    measured, items, start = Measured(), iter(items), perf_counter()

    async def keep_sending(send):
        for item in items:
            sent = perf_counter()
            try:
                degraded = await send(item)
            except (Overloaded, TooLate, Unavailable):
                measured.refused += 1
            else:
                measured.waits.append(perf_counter() - sent)
                measured.degraded += degraded
            if perf_counter() - start > seconds:
                return

    await asyncio.gather(*map(keep_sending, senders))
    measured.seconds = perf_counter() - start
    return measured


def print_headings(*headings):
    print_row(*headings)
    print("|---" * len(headings) + "|")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
