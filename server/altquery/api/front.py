"""What every call passes, over gRPC or HTTP: access, admission, a deadline, and the record of it."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from altquery import allowance
from altquery.api.access import Access
from altquery.api.methods import LEFT_OUT, METHODS
from altquery.api.overload import Overload
from altquery.api.report import Report
from altquery.api.service import QueryService
from altquery.errors import TooLate
from altquery.settings import ListenSettings
from altquery.v1 import query_pb2 as pb


@dataclass(frozen=True)
class Call:
    method: str  # a key of METHODS
    headers: Mapping[str, str]
    seconds: float | None  # the caller's own deadline
    queued: int = 0  # calls that were waiting before it. HTTP takes in all at once, and so has none
    trailers: dict[str, str] = field(default_factory=dict)


class Front:
    """Each call must have a task of its own: its allowance lasts as long."""

    def __init__(self, service: QueryService, settings: ListenSettings) -> None:
        self.service = service
        self.settings = settings
        self._overload = Overload(settings)
        self._access = Access(settings.tokens, service.pipeline.settings.allow_field)

    async def answer(self, call: Call, message: Any) -> Any:
        with self._admitted(call) as report:
            report.asked(message)
            self._access.bind(report.caller, message)
            try:
                async with asyncio.timeout(allowance.seconds_left()):
                    response = await getattr(self.service, call.method)(message)
            except TimeoutError as error:
                raise TooLate("The call's deadline passed.") from error
            if isinstance(response, pb.InfoResponse) and report.caller.is_restricted:
                response.ClearField("counts")  # they are of everyone's data
            report.answered(getattr(response, "left_out", ()))
            return response

    async def stream(self, call: Call, request: Any) -> AsyncGenerator[Any, None]:
        """`request` is a message, or a stream of them."""
        with self._admitted(call) as report:
            if isinstance(request, AsyncIterable):
                request = self._each_admitted(request, report)
            else:
                report.asked(request)
                self._access.bind(report.caller, request)
            async with aclosing(getattr(self.service, call.method)(request, call.trailers)) as replies:
                async for reply in replies:
                    if getattr(reply, "final", False):
                        report.answered(reply.left_out)
                    yield reply
            if left_out := call.trailers.get(LEFT_OUT):
                report.answered(left_out.split(","))

    async def _each_admitted(self, messages: AsyncIterable[Any], report: Report) -> AsyncIterator[Any]:
        """A stream may outlive its token, and has no deadline but each message's."""
        async for message in messages:
            self._access.bind(self._access.identify(report.headers.get("authorization", "")), message)
            allowance.grant(self.settings.deadline)
            yield message

    @contextmanager
    def _admitted(self, call: Call) -> Iterator[Report]:
        method, longest = METHODS[call.method], self.settings.deadline
        lasting = method.kind == "stream_stream"
        with Report(method.name, call.headers) as report:
            report.caller = self._access.identify(call.headers.get("authorization", ""))
            frugal = self._overload.enter(lasting, call.queued)
            try:
                allowance.grant(longest if call.seconds is None else min(call.seconds, longest), frugal)
                yield report
            finally:
                self._overload.leave(lasting)
