"""What a team would run without altquery, called from the benchmark's own process."""

from collections import Counter
from contextlib import asynccontextmanager

import aiohttp
import orjson

from altquery_trainer.settings import ModelSettings

JSON = {"Content-Type": "application/json"}
FUSED = 100  # results that the hybrid takes from each side


def http_session():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=JSON)


class Plain:
    """The bundle's base query, over bare aiohttp: the lightest client that Python has for OpenSearch."""

    def __init__(self, session, url, target, hits):
        self._session, self._url, self._target, self.hits = session, f"{url}/{target.index}", target, hits

    async def send(self, query):
        await self.scores(query, self.hits)
        return False

    async def scores(self, query, size):
        body = {"query": self._target.base_query(query), "size": size, "_source": False}
        return {hit["_id"]: hit["_score"] for hit in (await self.post("_search", body))["hits"]["hits"]}

    async def post(self, path, body):
        async with self._session.post(f"{self._url}/{path}", data=orjson.dumps(body)) as response:
            response.raise_for_status()
            return orjson.loads(await response.read())


@asynccontextmanager
async def plain_search(url, target, hits):
    async with http_session() as session:
        yield Plain(session, url, target, hits)


async def hybrid(plain):
    """A sender for BM25 fused with MiniLM's cosines, or None if the model cannot be had.

    It is only timed, so the documents' vectors are random: they cost the same to compare.
    """
    import torch

    from altquery_trainer.models.pretrained import load_pretrained

    if not (encoder := load_pretrained(ModelSettings.pretrained)):
        return None
    torch.set_num_threads(1)  # as altquery's models have; more would contend with OpenSearch
    vectors = torch.randn((await plain.post("_count", {}))["count"], encoder.token_embeddings.size(1))

    async def send(query):
        with torch.inference_mode():
            tokens = torch.tensor([encoder.tokenizer.encode_batch([query])[0].ids])
            cosines, rows = (vectors @ encoder.bert(tokens)[0, -1]).topk(min(FUSED, len(vectors)))
        fused = Counter()
        for run in (
            await plain.scores(query, FUSED),
            dict(zip(rows.tolist(), cosines.tolist(), strict=True)),
        ):
            low, high = min(run.values(), default=0), max(run.values(), default=0)
            fused.update({key: (score - low) / (high - low or 1) for key, score in run.items()})
        fused.most_common(plain.hits)
        return False

    return send
