"""Loads documents into an index, for `altquery index` and the demo."""

from collections.abc import Iterable
from itertools import islice

from altquery.errors import BadInput, NotFound
from altquery.execute.cluster import Cluster, Json, index_path
from altquery.execute.mapping import read_mapping
from altquery.settings import ClusterSettings

BATCH = 1000


async def load_documents(
    settings: ClusterSettings, index: str, documents: Iterable[tuple[str, Json]], analyzer: str = "english"
) -> int:
    """Adds the documents, replacing any with the same id. A missing index is created."""
    async with Cluster(settings) as cluster:
        return await _load(cluster, index, documents, analyzer)


async def _load(cluster: Cluster, index: str, documents: Iterable[tuple[str, Json]], analyzer: str) -> int:
    loaded, remaining = 0, iter(documents)
    while batch := list(islice(remaining, BATCH)):
        if not loaded:
            await _create_if_missing(cluster, index, analyzer)
        lines = [line for key, source in batch for line in ({"index": {"_id": key}}, source)]
        answer = await cluster.call("POST", f"{index_path(index)}/_bulk", lines, patient=True)
        refused = [item["index"] for item in answer["items"] if "error" in item["index"]]
        loaded += len(batch) - len(refused)
        if refused:
            raise BadInput(
                f"OpenSearch refused the document '{refused[0]['_id']}': {refused[0]['error']['reason']}. "
                f"{loaded:,} others were loaded; mend it and run the command again."
            )
    if not loaded:
        raise BadInput("There are no documents to load.")
    await cluster.call("POST", f"{index_path(index)}/_refresh", patient=True)
    return loaded


async def _create_if_missing(cluster: Cluster, index: str, analyzer: str) -> None:
    try:
        await read_mapping(cluster, index)
    except NotFound:
        keyword = {"keyword": {"type": "keyword", "ignore_above": 256}}
        templates = [
            {"text": _every("string", {"type": "text", "analyzer": analyzer, "fields": keyword})},
            # A first price of 10 must not make every later one a whole number.
            {"whole": _every("long", {"type": "double"})},
            {"fraction": _every("double", {"type": "double"})},
        ]
        body = {"settings": {"auto_expand_replicas": "0-1"}, "mappings": {"dynamic_templates": templates}}
        await cluster.call("PUT", index_path(index), body, patient=True)


def _every(json_type: str, mapping: Json) -> Json:
    return {"match_mapping_type": json_type, "mapping": mapping}
