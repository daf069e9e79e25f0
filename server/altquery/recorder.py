"""Writes searches and clicks as User Behavior Insights records, for the next `train` to learn from."""

import asyncio
import os
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from altquery.bundle.disk import flush
from altquery.errors import BadInput, Unavailable
from altquery.request import at_most

MAX_ID_LENGTH = 512
RECORDED_HITS = 20


@dataclass(frozen=True)
class Visitor:
    client_id: str = ""
    session_id: str = ""

    def __post_init__(self) -> None:
        at_most("An id's length", max(len(self.client_id), len(self.session_id)), MAX_ID_LENGTH)


class Recorder:
    """A file a day for each process, so that replicas can share the folder."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._writer = secrets.token_hex(4)

    def search(self, query_id: str, query: str, tenant: str, visitor: Visitor, hit_ids: list[str]) -> None:
        """Written before the answer leaves, so that a click never outlives its search."""
        self._append(
            {
                "query_id": query_id,
                "user_query": query,
                "client_id": visitor.client_id or None,
                "query_attributes": {"session_id": visitor.session_id or None},
                "query_response_hit_ids": hit_ids[:RECORDED_HITS],
                "tenant": tenant or None,
            }
        )

    async def event(self, query_id: str, action: str, object_id: str, position: int) -> None:
        """Returns once it is on the disk."""
        if not query_id or not object_id:
            raise BadInput("An event needs the search's query_id and the document's id.")
        at_most("An id's length", max(map(len, (query_id, action, object_id))), MAX_ID_LENGTH)
        attributes = {"object": {"object_id": object_id}, "position": {"ordinal": position or None}}
        path = self._append({"query_id": query_id, "action_name": action, "event_attributes": attributes})
        try:
            for each in (path, path.parent):  # a new file is lost unless its folder is flushed too
                await asyncio.to_thread(flush, each)
        except OSError as error:
            raise Unavailable(f"The event was not recorded: {error.strerror}.") from error

    def _append(self, record: dict[str, Any]) -> Path:
        now = datetime.now(UTC)
        stamped = {"application": "altquery", "timestamp": now.isoformat(timespec="milliseconds")} | record
        path = self._folder / f"ubi-{now.date()}-{self._writer}.jsonl"
        try:
            with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o640)) as file:
                file.write(orjson.dumps(stamped, option=orjson.OPT_APPEND_NEWLINE))
        except OSError as error:
            self._writer = secrets.token_hex(4)  # the file may end in half a line
            raise Unavailable(f"Nothing can be recorded: {error.strerror}.") from error
        return path
