"""TLS and the bearer token, checked here because gRPC reports a bad file only as a failed connection."""

import ssl
from pathlib import Path
from typing import TypeAlias

import grpc

from altquery.errors import BadInput
from altquery.parse.files import read_text

File: TypeAlias = str | Path | None


def bearer(token: str) -> tuple[tuple[str, str], ...]:
    token = token.strip()  # one read from a file ends in a newline
    if not (token.isascii() and token.isprintable()):
        raise BadInput("A token must be printable ASCII.")
    return (("authorization", f"Bearer {token}"),) if token else ()


def tls_credentials(ca: File, cert: File, key: File) -> grpc.ChannelCredentials:
    if key and not cert:
        raise BadInput("A client key needs its certificate.")
    key = key or cert  # one file may hold both
    # gRPC would use the roots that it ships with. They remain for a system that has no file of its own.
    roots = ca or ssl.get_default_verify_paths().cafile
    pems = [read_text(Path(file)).encode() if file else None for file in (roots, key, cert)]
    checker = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca:
            checker.load_verify_locations(ca)
    except ssl.SSLError as error:
        raise BadInput(f"{ca} holds no certificate in PEM form.") from error
    try:
        if cert:
            checker.load_cert_chain(cert, key, password="")
    except ssl.SSLError as error:
        raise BadInput(f"{cert} and {key} are not a PEM certificate and its unencrypted key.") from error
    return grpc.ssl_channel_credentials(*pems)
