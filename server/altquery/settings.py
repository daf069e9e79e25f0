"""The options of serving, and of reaching the cluster."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from altquery.option import option


@dataclass(frozen=True)
class ClusterSettings:
    opensearch: str = option("http://127.0.0.1:9200", "The cluster's URL.")
    opensearch_user: str = option("", "User name for basic authentication.")
    opensearch_password: str = option("", "Its password. Prefer the variable to the flag.")
    opensearch_ca: Path | None = option(None, "PEM file of a private certificate authority.")
    opensearch_cert: Path | None = option(None, "PEM file of a client certificate.")
    opensearch_key: Path | None = option(None, "PEM file of its key.")
    aws_region: str = option("", "Sign requests with AWS SigV4 for this region.")
    opensearch_timeout: float = option(10.0, "Seconds to wait for a search.", at_least=0.001)


@dataclass(frozen=True)
class ServeSettings:
    triton: str = option(
        "", "HOST:PORT of a Triton that hosts the models. By default they run in this process."
    )
    index: str = option("", "Search this index or alias instead of the one that was trained on.")
    vertical: tuple[str, ...] = option((), "LABEL=INDEX: search that index when the intent is confident.")
    allow_field: tuple[str, ...] = option(
        (), "A field that callers may see, filter, sort and count. By default, all of the index's."
    )
    source_budget: float = option(
        0.25, "Seconds that the sources get. One that is later is left out of the answer.", at_least=0.001
    )
    feedback: Literal["guarded", "plain", "paper", "off"] = option(
        "guarded", "Blind feedback. Plain has no drift guard; paper has Mitra et al.'s settings and is slow."
    )
    max_clauses: int = option(1024, "The cluster's indices.query.bool.max_clause_count.", at_least=16)
    rules: tuple[Path, ...] = option(
        (), "Your own rules: TOML, Solr synonyms or Querqy. Reloads when changed."
    )
    record: Path | None = option(None, "Folder in which to record searches and clicks for the next `train`.")
    blocklist: Path | None = option(
        None, "Words and phrases never to show, one a line. Reloads when changed."
    )
    cache_size: int = option(5000, "Rewrites to keep, of up to 20 kB each. 0 keeps none.", at_least=0)
    cache_seconds: float = option(30.0, "How long a rewrite is kept.", at_least=0.001)


@dataclass(frozen=True)
class ListenSettings:
    host: str = option("127.0.0.1", "Address to listen on. Beyond loopback, callers must be authenticated.")
    port: int = option(50051, "The gRPC port. 0 picks a free one.", at_least=0, at_most=65535)
    http_port: int | None = option(
        None, "Also serve JSON over HTTP, and the playground, on this port.", at_least=0, at_most=65535
    )
    metrics_port: int | None = option(
        None, "Serve /metrics, /livez and /readyz on this port, to anyone.", at_least=0, at_most=65535
    )
    workers: int = option(1, "Processes, each of which can keep a core busy.", at_least=1)
    tls_cert: Path | None = option(None, "PEM file of the server's certificate chain. Turns TLS on.")
    tls_key: Path | None = option(None, "PEM file of its key.")
    tls_client_ca: Path | None = option(None, "Admit only callers with a certificate from this authority.")
    tokens: Path | None = option(None, "TOML file of the bearer tokens to admit. Reloads when changed.")
    allow_anonymous: bool = option(False, "Listen beyond loopback with no authentication.")
    deadline: float = option(5.0, "Seconds that a call may take, unless it asks for fewer.", at_least=0.001)
    max_calls: int = option(
        128, "Calls that a worker holds at once. Above half of this, optional work is shed.", at_least=1
    )
    max_streams: int = option(1024, "Preview streams that a worker keeps open.", at_least=1)
    max_connection_age: float = option(
        300.0, "Seconds after which clients reconnect, and so spread out.", at_least=1, at_most=1_000_000
    )
    drain_delay: float = option(0.0, "Seconds to go on serving, unready, after SIGTERM.", at_least=0)


@dataclass(frozen=True)
class ObserveSettings:
    log_format: Literal["text", "json"] = option("text", "The form of the log, on standard error.")
    log_calls: bool = option(False, "Log a line for each call.")
    log_queries: bool = option(False, "Let the log hold what people typed.")
    otlp_endpoint: str = option("", "URL of an OpenTelemetry collector to send traces to, over gRPC.")
