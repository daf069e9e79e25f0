"""A trained bundle's own models: against the libtorch contract, and in both hosts."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from altquery.bundle.store import triton_repository
from altquery.hosts.embedded import EmbeddedHost
from altquery.hosts.torchscript import load, run
from altquery.local.triton import local_triton
from altquery.models import Models
from altquery.v1 import query_pb2 as pb
from contract import assert_meets_libtorch_contract
from harness import serving
from messages import expand, ids, search

QUERIES = ["telly", "lawn sprkinler", "cheap couch", "cordless drill 18v", "bbq", "garden"]
MODELS = ["encoder", "seq2seq", "char_lstm", "intent", "broder"]


@pytest.fixture(scope="module")
def inputs(shop):
    """For each model, the tensors of its first call for every query, as one batch."""

    class Listening(EmbeddedHost):
        async def infer(self, model, tensors):
            calls.setdefault(model, {}).setdefault(
                query, {name: array.copy() for name, array in tensors.items()}
            )
            return await super().infer(model, tensors)

    async def ask():
        host = Listening(shop.bundle.models)
        models = Models.of(shop.bundle.parts, host)
        (thought,), (vectors,) = await models.thinker.encode([query.split()])
        _ = [each async for each in models.rewriter.rewrite(query.split(), thought, vectors)]
        _ = [each async for each in models.completer.complete(query[:4])]
        await models.intent.classify(query)
        await models.broder.classify(query)
        await host.close()

    calls = {}
    for query in QUERIES:  # noqa: B007
        asyncio.run(ask())
    return {
        model: [
            torch.from_numpy(np.concatenate([call[spec.name] for call in calls[model].values()]))
            for spec in shop.bundle.models[model].signature.inputs
        ]
        for model in MODELS
    }


@pytest.fixture(scope="module")
def through_triton(shop):
    with (
        local_triton(triton_repository(shop.folder / "bundle"), 0) as triton,
        serving(shop.bundle, shop.cluster, triton=triton.address) as client,
    ):
        yield client


@pytest.mark.parametrize("model", MODELS)
def test_it_meets_the_libtorch_contract(shop, inputs, model):
    assert_meets_libtorch_contract(shop.bundle.models[model], inputs[model])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("model", MODELS)
def test_cuda_agrees_with_the_cpu(shop, inputs, model):
    path = shop.bundle.models[model].gpu
    on_cpu = run(load(path, "cpu"), inputs[model])
    on_gpu = run(load(path, "cuda"), [tensor.cuda() for tensor in inputs[model]])
    torch.testing.assert_close(on_gpu, on_cpu, rtol=1e-3, atol=1e-3, check_device=False)


def alternatives(client, query):
    return {reply.text for reply in expand(client, query)}


@pytest.mark.skipif(
    torch.cuda.is_available(), reason="the embedded host would run in float, and Triton in int8"
)
@pytest.mark.parametrize("query", QUERIES)
def test_triton_and_the_embedded_host_answer_alike(client, through_triton, query):
    assert alternatives(through_triton, query) == alternatives(client, query) != set()
    response = search(through_triton, query)
    assert ids(response) == ids(search(client, query))
    assert not response.degraded
    for request in (pb.ClassifyRequest(query=query), pb.SuggestRequest(prefix=f"{query} a")):
        assert through_triton.call(request) == client.call(request)


@pytest.mark.parametrize("host", ["client", "through_triton"])
def test_a_request_in_a_mixed_batch_gets_the_alternatives_that_it_gets_alone(request, client, host):
    connection = request.getfixturevalue(host)
    alone = [alternatives(client, query) for query in QUERIES] * 4
    with ThreadPoolExecutor(len(alone)) as pool:
        together = list(pool.map(lambda query: alternatives(connection, query), QUERIES * 4))
    # int8 scales by the whole batch's range, so a near tie at the edge of a beam may fall the other way.
    shared = sum(len(a & b) for a, b in zip(alone, together, strict=True))
    assert shared >= 0.9 * sum(len(a | b) for a, b in zip(alone, together, strict=True))
