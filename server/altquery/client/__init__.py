"""Typed clients of a running server. They load gRPC and protobuf, and nothing heavier."""

from altquery.client.asynchronous import AsyncClient
from altquery.client.blocking import Client

__all__ = ["AsyncClient", "Client"]
