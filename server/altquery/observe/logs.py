"""The server's log, as text or as a JSON object a line."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

from altquery.settings import ObserveSettings

CALLS = logging.getLogger("altquery.calls")


def configure_logs(settings: ObserveSettings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("altquery").setLevel(logging.INFO)
    logging.getLogger("opensearch").setLevel(logging.CRITICAL)  # it would log queries, and errors twice
    CALLS.setLevel(logging.DEBUG if settings.log_calls else logging.INFO)


class _Formatter(logging.Formatter):
    """A record's `fields` are its structure."""

    def __init__(self, settings: ObserveSettings) -> None:
        super().__init__()
        self._settings = settings

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = dict(getattr(record, "fields", {}))
        if not self._settings.log_queries:
            fields.pop("query", None)
        cause = self._describe(error) if record.exc_info and (error := record.exc_info[1]) else ""
        if self._settings.log_format == "json":
            time = datetime.fromtimestamp(record.created, UTC)
            head = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
            return orjson.dumps(head | fields | ({"error": cause} if cause else {})).decode()
        pairs = "".join(f" {name}={orjson.dumps(value).decode()}" for name, value in fields.items())
        return f"{record.levelname}: {record.getMessage()}{pairs}\n{cause}".rstrip()

    def _describe(self, error: BaseException) -> str:
        if self._settings.log_queries:
            return "".join(traceback.format_exception(error))
        # An unexpected error's message may quote the query.
        return "".join(traceback.format_tb(error.__traceback__)) + type(error).__qualname__
