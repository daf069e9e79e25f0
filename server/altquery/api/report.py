"""One call's entry in the metrics, the log and the traces."""

import logging
from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any, Self

import grpc

from altquery.api.access import ANYONE
from altquery.api.codes import status
from altquery.api.methods import SERVICE
from altquery.observe import metrics, spans
from altquery.observe.logs import CALLS


class Report:
    def __init__(self, rpc: str, headers: Mapping[str, str]) -> None:
        self.headers = headers
        self.caller = ANYONE
        self._rpc = rpc
        self._started = perf_counter()
        self._span = spans.start_call(f"{SERVICE.full_name}/{rpc}", headers)
        self._message: Any = None
        self._left_out: Sequence[str] = ()

    def asked(self, message: Any) -> None:
        self._message = message

    def answered(self, left_out: Sequence[str]) -> None:
        if left_out:
            self._left_out = left_out
            metrics.labelled(metrics.DEGRADED, self._rpc).inc()
            for part in left_out:
                metrics.labelled(metrics.LEFT_OUT, part).inc()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        code, seconds = status(error)[0] if error else grpc.StatusCode.OK, perf_counter() - self._started
        metrics.labelled(metrics.CALL_SECONDS, self._rpc, code.name).observe(seconds)
        if code is grpc.StatusCode.INTERNAL:
            CALLS.error("A call failed", exc_info=error, extra={"fields": self._fields(code, seconds)})
        elif CALLS.isEnabledFor(logging.DEBUG):
            CALLS.debug("A call ended", extra={"fields": self._fields(code, seconds)})
        if self._span:
            attributes = {
                "rpc.response.status_code": code.name,
                "altquery.left_out": ",".join(self._left_out),
            }
            spans.end_call(self._span, attributes, failed=isinstance(error, Exception))

    def _fields(self, code: grpc.StatusCode, seconds: float) -> dict[str, Any]:
        fields = {
            "rpc": self._rpc,
            "code": code.name,
            "ms": round(1000 * seconds, 2),
            "caller": self.caller.name,
            "left_out": list(self._left_out),
            "trace_id": self._span and f"{self._span.get_span_context().trace_id:032x}",
            "query": getattr(self._message, "query", "") or getattr(self._message, "prefix", ""),
        }
        return {name: value for name, value in fields.items() if value}
