"""OpenTelemetry traces: a span for each call, and one for each stage. They hold no caller's text."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_tracer: trace.Tracer | None = None  # with none, not even OpenTelemetry's empty spans are paid for
_propagator = TraceContextTextMapPropagator()


@contextmanager
def exporting(endpoint: str) -> Iterator[None]:
    """To an OTLP collector over gRPC, if one is named. The standard OTEL_* variables apply."""
    global _tracer
    if not endpoint:
        yield
        return
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create({"service.name": "altquery"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, timeout=2)))
    _tracer = provider.get_tracer("altquery")
    try:
        yield
    finally:
        _tracer = None
        provider.shutdown()


def start_call(name: str, headers: Mapping[str, str]) -> trace.Span | None:
    """Continues the caller's trace. The span is current for the rest of this task."""
    if not _tracer:
        return None
    span = _tracer.start_span(name, _propagator.extract(headers), trace.SpanKind.SERVER)
    context.attach(trace.set_span_in_context(span))
    return span


def end_call(span: trace.Span, attributes: Mapping[str, str | bool], failed: bool) -> None:
    span.set_attributes(attributes)
    if failed:
        span.set_status(trace.StatusCode.ERROR)
    span.end()


def note_stage(name: str, seconds: float) -> None:
    """One that has just ended."""
    if _tracer:
        _tracer.start_span(name, start_time=time.time_ns() - int(seconds * 1e9)).end()


def trace_headers() -> dict[str, str]:
    """For a request to another service, so that its spans join this trace."""
    headers: dict[str, str] = {}
    if _tracer:
        _propagator.inject(headers)
    return headers
