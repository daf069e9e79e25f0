"""Models run by Triton, over gRPC."""

import asyncio
from collections.abc import Mapping
from typing import Any

import grpc
import numpy as np
from tritonclient.grpc.aio import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from altquery.arrays import Array
from altquery.errors import Unavailable
from altquery.hosts.calls import MAX_BATCH, arguments
from altquery.hosts.protocol import ExportedModel, TensorSpec
from altquery.hosts.repository import triton_name

_CHANNEL_OPTIONS = [
    ("grpc.lb_policy_name", "round_robin"),  # over every address that the name resolves to
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),  # gRPC's own limit is two minutes
    ("grpc.use_local_subchannel_pool", 1),  # a new host does not inherit an old one's back-off
    # A frozen replica is dropped. Only a call that has waited this long sends a ping.
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 1000),
    ("grpc.http2.ping_timeout_ms", 1000),
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
]


class TritonHost:
    """Make it on the event loop that will use it. It connects at the first call."""

    def __init__(
        self, address: str, bundle_id: str, models: Mapping[str, ExportedModel], timeout: float = 5.0
    ) -> None:
        self._address = address
        self._bundle_id = bundle_id
        self._models = models
        self._timeout = timeout
        self._client = InferenceServerClient(address, channel_args=_CHANNEL_OPTIONS)
        self._closed = False
        self._calls: set[asyncio.Future[Any]] = set()

    async def infer(self, model: str, tensors: Mapping[str, Array]) -> list[Array]:
        inputs = arguments(self._models, model, tensors)
        requests = len(inputs[0])
        if requests <= MAX_BATCH:
            return await self._call(model, inputs)
        parts = [
            await self._call(model, [array[start : start + MAX_BATCH] for array in inputs])
            for start in range(0, requests, MAX_BATCH)
        ]
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    async def close(self) -> None:
        self._closed = True
        await self._client.close()

    async def _call(self, model: str, arrays: list[Array]) -> list[Array]:
        signature = self._models[model].signature
        inputs = [_input(spec, array) for spec, array in zip(signature.inputs, arrays, strict=True)]
        name = triton_name(model, self._bundle_id)
        # An abandoned call runs to its end, a few milliseconds off: many cancellations can kill Triton.
        call = asyncio.ensure_future(self._client.infer(name, inputs, client_timeout=self._timeout))
        self._calls.add(call)
        call.add_done_callback(self._forget)
        try:
            result = await asyncio.shield(call)
        except InferenceServerException as error:
            raise Unavailable(self._explain(model, error)) from error
        except (asyncio.CancelledError, grpc.aio.UsageError) as error:
            # Closing the channel cancels its calls, though nobody cancelled their callers.
            task = asyncio.current_task()
            if self._closed and task and not task.cancelling():
                raise Unavailable(f"The connection to Triton at {self._address} has been closed.") from error
            raise
        # Copied, because an array over the response's bytes is read-only.
        return [result.as_numpy(spec.name).reshape(-1, *spec.shape).copy() for spec in signature.outputs]

    def _forget(self, call: "asyncio.Future[Any]") -> None:
        self._calls.discard(call)
        if not call.cancelled():
            call.exception()  # or asyncio would log the failure of a call that nobody waits for

    def _explain(self, model: str, error: InferenceServerException) -> str:
        triton, cause = f"Triton at {self._address}", error.message().strip()
        if "unknown model" in cause:
            return (
                f"{triton} does not have the model {model} of bundle {self._bundle_id}: it serves another "
                "bundle, or is still loading. Start it on this one with `altquery triton BUNDLE`."
            )
        if error.status() == str(grpc.StatusCode.DEADLINE_EXCEEDED):
            return f"{triton} did not answer within {self._timeout:g} s."
        if error.status() == str(grpc.StatusCode.UNAVAILABLE):
            return f"{triton} cannot be reached. Start it with `altquery triton BUNDLE`. ({cause})"
        return f"{triton} failed to run the model {model}: {cause}"


def _input(spec: TensorSpec, array: Array) -> InferInput:
    array = array if spec.shape else array[:, None]  # Triton wants an axis after the requests'
    return InferInput(spec.name, array.shape, np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
