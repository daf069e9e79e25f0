"""What the call being answered may spend. Every stage reads it here, in whichever task it runs."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

_deadline = ContextVar("deadline", default=math.inf)
_frugal = ContextVar("frugal", default=False)


def grant(seconds: float, frugal: bool = False) -> None:
    """For the rest of this task, and for the tasks that it starts."""
    _deadline.set(monotonic() + seconds)
    _frugal.set(frugal)


def seconds_left() -> float:
    return _deadline.get() - monotonic()


def is_frugal() -> bool:
    """Whether the server is so crowded that optional work is to be left out."""
    return _frugal.get()


@contextmanager
def only(seconds: float) -> Iterator[None]:
    """An earlier deadline for one stage, so that the next still has time."""
    token = _deadline.set(min(_deadline.get(), monotonic() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)
