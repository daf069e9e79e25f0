"""Models run in the server's own process, each on a thread of its own."""

import asyncio
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise
from queue import SimpleQueue

import numpy as np
import torch

from altquery.arrays import Array
from altquery.errors import Unavailable
from altquery.hosts.calls import MAX_BATCH, arguments
from altquery.hosts.protocol import ExportedModel
from altquery.hosts.torchscript import load, run
from altquery.observe import metrics


class EmbeddedHost:
    """Float on CUDA when there is one, else int8 on the CPU. A slow model never holds up another."""

    def __init__(self, models: Mapping[str, ExportedModel]) -> None:
        self._models = models
        self._workers = {name: _Worker(name, model) for name, model in models.items()}
        self._closed = False
        for worker in self._workers.values():
            worker.start()

    async def infer(self, model: str, tensors: Mapping[str, Array]) -> list[Array]:
        if self._closed:
            raise Unavailable("The models have been unloaded.")
        call = _Call(arguments(self._models, model, tensors), asyncio.get_running_loop().create_future())
        self._workers[model].calls.put(call)
        return await call.answer

    async def close(self) -> None:
        """Answers the calls that are waiting, then ends the threads."""
        self._closed = True
        for worker in self._workers.values():
            worker.calls.put(None)
        for worker in self._workers.values():
            await asyncio.to_thread(worker.join)


@dataclass(frozen=True)
class _Call:
    inputs: list[Array]
    answer: asyncio.Future[list[Array]]

    @property
    def requests(self) -> int:
        return len(self.inputs[0])

    def settle(self, outcome: list[Array] | Unavailable) -> None:
        if self.answer.cancelled():
            return
        if isinstance(outcome, Unavailable):
            self.answer.set_exception(outcome)
        else:
            self.answer.set_result(outcome)


class _Worker(threading.Thread):
    """Runs whatever is waiting as one batch. It never waits for a batch to fill."""

    def __init__(self, name: str, model: ExportedModel) -> None:
        super().__init__(name=name, daemon=True)
        self.calls: SimpleQueue[_Call | None] = SimpleQueue()  # None ends the thread
        self._device, path = ("cuda", model.gpu) if torch.cuda.is_available() else ("cpu", model.cpu)
        try:
            self._module = load(path, self._device)
        except (RuntimeError, ValueError) as error:
            raise Unavailable(f"The model {name} cannot be loaded from {path}: {_cause(error)}") from error

    def run(self) -> None:
        torch.set_num_threads(1)
        batch: list[_Call] = []
        while (call := self.calls.get()) is not None:
            if not call.answer.cancelled():
                batch.append(call)
            if self.calls.empty() or sum(waiting.requests for waiting in batch) >= MAX_BATCH:
                self._answer(batch)
                batch = []
        self._answer(batch)

    def _answer(self, batch: list[_Call]) -> None:
        if not batch:
            return
        outcomes: list[list[Array] | Unavailable]
        try:
            outputs, edges = self._forward(batch), [0, *accumulate(call.requests for call in batch)]
            outcomes = [[output[start:end] for output in outputs] for start, end in pairwise(edges)]
        except Exception as error:  # whatever it was, the callers must hear and the thread must live
            outcomes = [Unavailable(f"The model {self.name} failed: {_cause(error)}") for _ in batch]
        # One wake-up for all. A host's callers share an event loop, which may have closed.
        with suppress(RuntimeError):
            batch[0].answer.get_loop().call_soon_threadsafe(_settle_all, batch, outcomes)

    def _forward(self, batch: list[_Call]) -> list[Array]:
        metrics.labelled(metrics.BATCH_SIZE, self.name).observe(sum(call.requests for call in batch))
        columns = zip(*(call.inputs for call in batch), strict=True)
        inputs = [torch.from_numpy(np.concatenate(column)) for column in columns]
        if self._device != "cpu":
            inputs = [tensor.to(self._device) for tensor in inputs]
        return [output.numpy(force=True) for output in run(self._module, inputs)]


def _settle_all(batch: list[_Call], outcomes: list[list[Array] | Unavailable]) -> None:
    for call, outcome in zip(batch, outcomes, strict=True):
        call.settle(outcome)


def _cause(error: Exception) -> str:
    """The last line: TorchScript puts a traceback before it."""
    return str(error).strip().rpartition("\n")[2]
