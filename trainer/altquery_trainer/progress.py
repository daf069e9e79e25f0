"""Progress bars and notes, on standard error so that results can be piped."""

import logging
from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track as rich_track

T = TypeVar("T")

_console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


def finished(stage: str) -> None:
    """Marks the end of a stage in the debug log, for whoever times them."""
    logging.getLogger(__name__).debug("%s", stage)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return rich_track(items, f"{description:<24}", total, console=_console, refresh_per_second=2)
