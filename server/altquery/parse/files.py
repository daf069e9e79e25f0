"""Small text files that a user names: a base query, synonyms, a blocklist."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from altquery.errors import AltqueryError, BadInput, NotFound

T = TypeVar("T")

CHECK_SECONDS = 0.5

_log = logging.getLogger(__name__)


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError as error:
        raise NotFound(f"There is no file {path}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from error


class Watched(Generic[T]):
    """What a file holds, read again when it changes. A change that cannot be read keeps the last good one."""

    def __init__(self, path: Path, read: Callable[[Path], T]) -> None:
        self._path, self._read = path, read
        self._checked, self._version = time.monotonic(), self._stamp()
        self._value = read(path)
        self._edition = 0

    def current(self) -> T:
        if time.monotonic() - self._checked > CHECK_SECONDS:
            self._checked = time.monotonic()
            if (version := self._stamp()) != self._version:
                self._version = version
                try:
                    self._value = self._read(self._path)
                    self._edition += 1
                except AltqueryError as error:
                    _log.warning("%s The version before it stays in force.", error)
        return self._value

    def edition(self) -> int:
        """Goes up whenever what it holds changes."""
        self.current()
        return self._edition

    def _stamp(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_mtime_ns, status.st_size
