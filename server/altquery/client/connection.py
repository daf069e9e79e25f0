"""What the two clients share: the channel, its stubs, and gRPC's codes as altquery's errors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import Any

import grpc
from google.protobuf.message import Message

from altquery import errors
from altquery.api.codes import CODES
from altquery.api.methods import METHODS, SERVICE
from altquery.client.credentials import File, bearer, tls_credentials

_ERRORS = {code: error for error, code in CODES.items()}
_NOT_CONNECTED = (
    "connections to all",
    "failed to connect",
    "DNS",
    "errors resolving",
)  # how gRPC's own messages begin
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.use_local_subchannel_pool", 1),  # or all of a process's clients would reach the same worker
    ("grpc.lb_policy_name", "round_robin"),  # over every address of a name, such as a headless Service's
]


class Connection:
    _api: ModuleType  # grpc or grpc.aio

    def __init__(
        self,
        address: str,
        *,
        token: str = "",
        tls: bool = False,
        ca: File = None,
        cert: File = None,
        key: File = None,
        timeout: float = 30.0,
    ) -> None:
        """`tls` trusts the system's roots. `ca`, `cert` and `key` are PEM files, and each implies it."""
        self.address, self.timeout = address, timeout
        metadata = bearer(token)
        if tls or ca or cert or key:
            credentials = tls_credentials(ca, cert, key)
            self._channel = self._api.secure_channel(address, credentials, _CHANNEL_OPTIONS)
        else:
            self._channel = self._api.insecure_channel(address, _CHANNEL_OPTIONS)
        # gRPC's own callables by the type of their request. They send the token and set no deadline.
        self.stubs: dict[type[Message], Callable[..., Any]] = {
            method.request: partial(
                getattr(self._channel, method.kind)(
                    f"/{SERVICE.full_name}/{method.name}",
                    method.request.SerializeToString,
                    method.response.FromString,
                ),
                metadata=metadata,
            )
            for method in METHODS.values()
        }

    def _start(self, request: Message, timeout: float | None) -> Any:
        return self.stubs[type(request)](request, timeout=self.timeout if timeout is None else timeout)

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Raises gRPC's error as altquery's, with the original as its cause."""
        try:
            yield
        except grpc.RpcError as error:
            kind, details = _ERRORS.get(error.code(), errors.AltqueryError), error.details() or ""
            if kind is errors.Unavailable and details.startswith(_NOT_CONNECTED):
                details = self._not_connected(details)
            raise kind(details or error.code().name) from error

    def _not_connected(self, details: str) -> str:
        if "refused" in details or "last error: " not in details:
            return f"No altquery server answers at {self.address}. Start one with `altquery serve BUNDLE`."
        cause = details.rpartition("last error: ")[2]
        return f"Cannot connect to {self.address}. Check that the TLS options match the server's. ({cause})"
