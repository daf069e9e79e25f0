"""Where the server listens, and whether it is safe to."""

import socket
import ssl
from ipaddress import ip_address

from altquery.errors import BadInput
from altquery.settings import ListenSettings


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def cannot_listen(host: str, port: int, flag: str) -> BadInput:
    return BadInput(f"Cannot listen on {address(host, port)}. If it is in use, choose another {flag}.")


def bound_socket(host: str, port: int, flag: str, shared: bool = False) -> socket.socket:
    """It holds the port, and is not yet listening. Workers' sockets are `shared`."""
    holder = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, shared)
    try:
        holder.bind((host, port))
    except OSError as error:
        holder.close()
        raise cannot_listen(host, port, flag) from error
    return holder


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def check_exposure(settings: ListenSettings) -> None:
    """Before anything is loaded, so that a mistake is told at once."""
    if not (
        is_loopback(settings.host) or settings.tokens or settings.tls_client_ca or settings.allow_anonymous
    ):
        raise BadInput(
            f"On '{settings.host}', anyone who can reach this machine could search the index. "
            "Give --tokens or --tls-client-ca, or say that you mean it with --allow-anonymous."
        )
    if not (settings.tls_cert or settings.tls_key or settings.tls_client_ca):
        return
    if not settings.tls_cert or not settings.tls_key:
        raise BadInput("TLS needs both --tls-cert and --tls-key.")
    try:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=settings.tls_client_ca)
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise BadInput(
            f"--tls-cert, --tls-key and --tls-client-ca must be PEM files, with a key that fits: {error}"
        ) from error
