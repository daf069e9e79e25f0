"""The service's methods as the proto declares them, for the server and the client alike."""

import re
from dataclasses import dataclass

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from altquery.v1 import query_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["QueryService"]
LEFT_OUT = "altquery-left-out"  # a trailer of Expand


@dataclass(frozen=True)
class Method:
    name: str
    request: type[Message]
    response: type[Message]
    kind: str  # gRPC's name for it: unary_unary, unary_stream or stream_stream


METHODS = {
    re.sub("(?<=.)(?=[A-Z])", "_", method.name).lower(): Method(
        method.name,
        GetMessageClass(method.input_type),
        GetMessageClass(method.output_type),
        "_".join(
            "stream" if streams else "unary" for streams in (method.client_streaming, method.server_streaming)
        ),
    )
    for method in SERVICE.methods
}
