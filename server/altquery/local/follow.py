"""Keeps a local Triton's models in step with a bundle's path."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tritonclient.utils import InferenceServerException

from altquery.bundle.shelf import in_use
from altquery.bundle.store import bundle_stamp, triton_repository
from altquery.errors import AltqueryError
from altquery.local.process import LocalServer
from altquery.local.triton import add_models, connect, offered_models, remove_model

POLL_SECONDS = 0.25
RETRY_SECONDS = 30.0  # a bundle may be mended, or a disk come back, with no change to the manifest
LINGER_SECONDS = 10.0  # for servers to leave a bundle, when two were published in quick succession

_log = logging.getLogger(__name__)


def first_repository(path: Path) -> Path:
    """The path's own. If that is damaged, a store's servers are still on the one before."""
    errors = []
    for folder in in_use(path):
        try:
            return triton_repository(folder)
        except AltqueryError as error:
            errors.append(error)
    raise errors[0]


class Follower:
    def __init__(self, path: Path, triton: LocalServer) -> None:
        self._path, self._triton = path, triton
        self._stamp: object = None
        self._retry_at = math.inf
        self._waiting: list[Path] = []  # bundles to offer Triton, one at a time so that the first is soonest
        self._wanted: dict[Path, set[str]] = {}  # models by bundle
        self._current = self._previous = offered_models(triton.scratch)
        self._unload_at: dict[str, float] = {}
        self._failures: set[str] = set()

    def run(self) -> None:
        """Until interrupted. Raises Unavailable if Triton ends."""
        with connect(self._triton.address) as client:
            while True:
                with suppress(InferenceServerException):  # Triton is busy or ending
                    self._step(client.get_model_repository_index(client_timeout=5).models)
                self._triton.wait(POLL_SECONDS)

    def _step(self, index: Sequence[Any]) -> None:
        """`index` is Triton's list of models, each with its state."""
        ready = {model.name for model in index if model.state == "READY"}
        self._note_failures(index, ready)
        if (stamp := bundle_stamp(self._path)) != self._stamp or time.monotonic() > self._retry_at:
            self._stamp, self._retry_at, self._wanted = stamp, math.inf, {}
            self._waiting = in_use(self._path)
        settled = ready | self._failures
        if self._waiting and all(models <= settled for models in self._wanted.values()):
            self._offer(self._waiting.pop(0))
        current = self._wanted.get(self._path)
        # Triton tries a failed model again at every poll, which only the current bundle is worth.
        for name in self._failures.difference(current or ()) & offered_models(self._triton.scratch):
            remove_model(self._triton.scratch, name)
        # While the path's own bundle does not load, servers stay on older ones, so those are all kept.
        if current is not None and current <= ready:
            if current != self._current:
                self._current, self._previous = current, self._current
            if not self._waiting:
                self._unload_others(self._previous.union(*self._wanted.values()))

    def _note_failures(self, index: Sequence[Any], ready: set[str]) -> None:
        self._failures -= ready
        for model in index:
            if model.state == "UNAVAILABLE" and model.reason != "unloaded":
                if model.name not in self._failures:
                    _log.warning("Triton cannot load %s: %s", model.name, model.reason)
                self._failures.add(model.name)

    def _offer(self, folder: Path) -> None:
        try:
            self._wanted[folder] = add_models(self._triton.scratch, triton_repository(folder))
        except (AltqueryError, OSError) as error:
            _log.warning("%s Triton keeps the models that it has.", error)
            self._retry_at = time.monotonic() + RETRY_SECONDS
        else:
            for name in self._wanted[folder]:
                self._unload_at.pop(name, None)

    def _unload_others(self, wanted: set[str]) -> None:
        for name in offered_models(self._triton.scratch) - wanted:
            if time.monotonic() >= self._unload_at.setdefault(name, time.monotonic() + LINGER_SECONDS):
                remove_model(self._triton.scratch, name)
                del self._unload_at[name]
