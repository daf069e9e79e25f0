"""The one place where errors become codes, for gRPC and HTTP alike."""

import grpc

from altquery import errors

CODES: dict[type[BaseException], grpc.StatusCode] = {
    errors.BadInput: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.NotTrained: grpc.StatusCode.FAILED_PRECONDITION,
    errors.DamagedBundle: grpc.StatusCode.DATA_LOSS,
    errors.Unavailable: grpc.StatusCode.UNAVAILABLE,
    errors.TooLate: grpc.StatusCode.DEADLINE_EXCEEDED,
    errors.Overloaded: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    errors.Forbidden: grpc.StatusCode.PERMISSION_DENIED,
}


def status(error: BaseException) -> tuple[grpc.StatusCode, str]:
    """What the caller is told. The cause of an unexpected error is only for the log."""
    if not isinstance(error, Exception):
        return grpc.StatusCode.CANCELLED, "The caller left."
    if code := CODES.get(type(error)):
        return code, str(error)[:1000]
    return grpc.StatusCode.INTERNAL, "The server failed. Its log has the cause."
