"""Declares a setting once. The command line makes it a flag, an ALTQUERY_* variable and a TOML key."""

from dataclasses import field
from typing import TypeVar

T = TypeVar("T")


def option(default: T, description: str, *, at_least: float | None = None, at_most: float | None = None) -> T:
    """A dataclass field. A tuple is an option that may be repeated; a Literal is a choice."""
    return field(default=default, metadata={"help": description, "min": at_least, "max": at_most})
