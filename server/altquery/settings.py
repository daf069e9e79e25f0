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


@dataclass(frozen=True)
class ListenSettings:
    host: str = option("127.0.0.1", "Address to listen on. The server has no authentication of its own.")
    port: int = option(50051, "The gRPC port. 0 picks a free one.", at_least=0, at_most=65535)
    http_port: int | None = option(
        None, "Also serve JSON over HTTP, and the playground, on this port.", at_least=0, at_most=65535
    )
