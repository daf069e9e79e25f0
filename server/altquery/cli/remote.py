"""The options of the commands that call a running server."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from altquery.cli.options import flag, settings
from altquery.option import option

if TYPE_CHECKING:
    from altquery.client.connection import Connection
    from altquery.v1 import query_pb2 as pb

C = TypeVar("C", bound="Connection")


@dataclass(frozen=True)
class Remote:
    server: str = option("127.0.0.1:50051", "HOST:PORT of `altquery serve`.")
    token: str = option("", "A bearer token. Prefer the variable to the flag.")
    tls: bool = option(False, "Connect with TLS. Each certificate option implies it.")
    server_ca: Path | None = option(None, "PEM file of the server's authority. By default, the system's.")
    client_cert: Path | None = option(None, "PEM file of a client certificate, for mutual TLS.")
    client_key: Path | None = option(None, "PEM file of its key.")

    def connect(self, kind: type[C]) -> C:
        return kind(
            self.server,
            token=self.token,
            tls=self.tls,
            ca=self.server_ca,
            cert=self.client_cert,
            key=self.client_key,
        )


def typed(argument: str) -> str:
    """Bytes that were not UTF-8 cannot be sent."""
    return argument.encode(errors="replace").decode()


def _term_filters(_: click.Context, __: click.Parameter, entries: tuple[str, ...]) -> "list[pb.Filter]":
    from altquery.v1 import query_pb2 as pb

    if wrong := [entry for entry in entries if not all(entry.partition("="))]:
        raise click.BadParameter(f"--filter takes FIELD=VALUE, not '{wrong[0]}'.")
    pairs = (typed(entry).split("=", 1) for entry in entries)
    return [
        pb.Filter(field=field, term=pb.Filter.Term(values=[pb.Value(text=value)])) for field, value in pairs
    ]


remote_options = settings("remote", Remote)
filter_option = flag(
    "filter",
    "FIELD=VALUE that every document must have.",
    parameter="filters",
    multiple=True,
    callback=_term_filters,
)
query_argument = click.argument(
    "query", nargs=-1, required=True, callback=lambda _, __, words: typed(" ".join(words))
)
