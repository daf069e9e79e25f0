import asyncio
import os
import signal

import numpy as np
import pytest
import torch

from altquery.errors import Unavailable
from altquery.hosts.calls import MAX_BATCH, warm_up
from altquery.hosts.embedded import EmbeddedHost
from altquery.hosts.guarded import GuardedHost
from altquery.hosts.protocol import ExportedModel
from altquery.hosts.torchscript import load, run
from altquery.hosts.triton import TritonHost
from altquery.local.process import free_port
from altquery.local.triton import connect, local_triton
from contract import INT8_TOLERANCE
from small_models import Tagger

LONG = 5000  # rounds that keep the counter busy while other calls arrive


@pytest.fixture(scope="module")
def triton(repositories):
    with local_triton(repositories / "cpu", port=0) as server:
        yield server


@pytest.fixture
async def embedded_host(models):
    host = EmbeddedHost(models)
    yield host
    await host.close()


@pytest.fixture
async def triton_host(triton, models):
    host = TritonHost(triton.address, "b1", models, timeout=60)
    yield host
    await host.close()


@pytest.fixture(params=["embedded_host", "triton_host"])
def host(request):
    return request.getfixturevalue(request.param)


def tagger_call(requests):
    return dict(zip(["tokens", "mask", "offset"], (t.numpy() for t in Tagger.example(requests)), strict=True))


def count(host, rounds=0):
    return asyncio.ensure_future(host.infer("counter", {"rounds": np.array([rounds])}))


async def keep_busy(host):
    await count(host)
    busy = count(host, LONG)
    await asyncio.sleep(0.03)
    return busy


def assert_tagged(outputs, requests):
    expected = Tagger().eval().requires_grad_(False)(*Tagger.example(requests))
    for output, tensor in zip(outputs, expected, strict=True):
        assert output.flags.writeable
        np.testing.assert_allclose(output, tensor.numpy(), atol=INT8_TOLERANCE)
        assert (output.dtype, output.shape) == (tensor.numpy().dtype, tensor.shape)


@pytest.mark.parametrize("requests", [1, 3, 2 * MAX_BATCH + 1])
async def test_a_call_gets_the_models_answer(host, requests):
    assert_tagged(await host.infer("tagger", tagger_call(requests)), requests)


@pytest.mark.skipif(torch.cuda.is_available(), reason="the embedded host runs the float file on CUDA")
async def test_the_hosts_agree_exactly(embedded_host, triton_host):
    call = tagger_call(4)
    np.testing.assert_equal(
        await embedded_host.infer("tagger", call), await triton_host.infer("tagger", call)
    )


async def test_calls_are_shared_among_replicas_and_survive_the_loss_of_one(triton, repositories, models):
    with local_triton(repositories / "cpu", port=0) as second, connect(second.address) as watcher:
        host = GuardedHost(TritonHost(f"ipv4:{triton.address},{second.address}", "b1", models), models, 60)
        for _ in range(40):
            await host.infer("tagger", tagger_call(1))
        assert 10 < watcher.get_inference_statistics("tagger_b1").model_stats[0].inference_count < 30
        os.kill(second.pid, signal.SIGKILL)
        for _ in range(40):
            assert_tagged(await host.infer("tagger", tagger_call(1)), 1)
        await host.close()


async def test_concurrent_callers_each_get_their_own_rows(host):
    sizes = range(1, 15)
    answers = await asyncio.gather(*(host.infer("tagger", tagger_call(size)) for size in sizes))
    for size, outputs in zip(sizes, answers, strict=True):
        assert_tagged(outputs, size)


async def test_waiting_calls_share_a_batch(host):
    busy = await keep_busy(host)
    answers = await asyncio.gather(*(count(host) for _ in range(8)))
    assert max(sizes[0] for (sizes,) in answers) > 1
    await busy


async def test_cancelled_calls_are_dropped_before_batching(embedded_host):
    busy = await keep_busy(embedded_host)
    kept, *abandoned = (count(embedded_host) for _ in range(5))
    await asyncio.sleep(0)
    for call in abandoned:
        call.cancel()
    assert (await kept)[0][0] <= 2  # itself, and the busy call if that had not begun
    await busy


async def test_a_cancelled_call_leaves_the_host_working(host):
    busy = await keep_busy(host)
    busy.cancel()
    with pytest.raises(asyncio.CancelledError):
        await busy
    assert (await count(host))[0].shape == (1,)


async def test_a_cheap_model_overtakes_a_slow_one(host, models):
    await warm_up(host, models)
    busy = await keep_busy(host)
    await host.infer("tagger", tagger_call(1))
    assert not busy.done()
    await busy


async def test_a_failing_model_is_unavailable_and_then_works(host):
    with pytest.raises(Unavailable, match=r"(?s)tagger.*index out of range"):
        await host.infer("tagger", tagger_call(1) | {"tokens": np.full((1, 5), 99)})
    assert_tagged(await host.infer("tagger", tagger_call(1)), 1)


@pytest.mark.parametrize("wrong", [{"tokens": np.zeros((1, 4))}, {"offset": np.zeros(2)}, {"x": np.zeros(1)}])
async def test_a_misshapen_call_is_refused(host, wrong):
    with pytest.raises(Unavailable, match="takes one or more requests"):
        await host.infer("tagger", tagger_call(1) | wrong)


async def test_a_closed_host_is_unavailable(host):
    busy = await keep_busy(host)
    await host.close()
    await asyncio.wait([busy])
    assert isinstance(busy.exception(), Unavailable | None)
    with pytest.raises(Unavailable):
        await count(host)


def test_a_damaged_file_is_named(models, tmp_path):
    (damaged := tmp_path / "model.pt").write_bytes(b"not a model")
    with pytest.raises(Unavailable, match="tagger cannot be loaded"):
        EmbeddedHost({"tagger": ExportedModel(damaged, damaged, models["tagger"].signature)})


async def test_triton_on_another_bundle_says_so(triton, models):
    host = TritonHost(triton.address, "b2", models)
    with pytest.raises(Unavailable, match="bundle b2: it serves another bundle"):
        await warm_up(host, models)
    await host.close()


async def test_an_absent_triton_says_so(models):
    host = TritonHost(f"127.0.0.1:{free_port('Triton', 0)}", "b1", models)
    with pytest.raises(Unavailable, match="cannot be reached"):
        await warm_up(host, models)
    await host.close()


async def test_a_frozen_triton_times_out(triton, models):
    host = TritonHost(triton.address, "b1", models, timeout=0.2)
    os.kill(triton.pid, signal.SIGSTOP)
    try:
        with pytest.raises(Unavailable, match=r"did not answer within 0\.2 s"):
            await count(host)
    finally:
        os.kill(triton.pid, signal.SIGCONT)
        await host.close()


def test_triton_writes_nothing_into_the_bundle(triton, repositories):
    names = {path.name for path in repositories.rglob("*") if path.is_file()}
    assert names == {"config.pbtxt", "model.pt", "model.py"}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
async def test_cuda_agrees_with_float_on_the_cpu(embedded_host, models):
    expected = run(load(models["tagger"].gpu, "cpu"), Tagger.example(3))
    for output, tensor in zip(await embedded_host.infer("tagger", tagger_call(3)), expected, strict=True):
        np.testing.assert_allclose(output, tensor.numpy(), atol=1e-3)
