"""Recent rewrites. Hits are never kept."""

from hashlib import blake2b
from typing import Generic, TypeVar

from cachetools import TTLCache

from altquery.observe import metrics
from altquery.request import Request
from altquery.settings import ServeSettings

T = TypeVar("T")


def cache_key(request: Request, edition: object) -> bytes:
    """`edition` changes with whatever else changes a rewrite. By repr, as 1, 1.0 and True are equal."""
    return blake2b(repr((request, edition)).encode(), digest_size=16).digest()


class Cache(Generic[T]):
    """Belongs to one bundle. No key stands for a request that may not use it."""

    def __init__(self, settings: ServeSettings) -> None:
        self._entries: TTLCache[bytes, T] = TTLCache(settings.cache_size, settings.cache_seconds)

    def get(self, key: bytes | None) -> T | None:
        if not key:
            return None
        found = self._entries.get(key)
        metrics.labelled(metrics.CACHE, "miss" if found is None else "hit").inc()
        return found

    def put(self, key: bytes | None, value: T) -> None:
        if key and self._entries.maxsize:
            self._entries[key] = value

    def forget(self, key: bytes | None) -> None:
        if key:
            self._entries.pop(key, None)
