import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from click.testing import CliRunner

from altquery.bundle.shelf import publish, rollback
from altquery.bundle.store import read_bundle, write_bundle
from altquery.cli.main import altquery
from altquery.errors import BadInput, DamagedBundle, Unavailable
from altquery.hosts import repository
from altquery.local import follow
from altquery.local.follow import Follower, first_repository
from altquery.local.triton import connect, local_triton, offered_models
from small_bundles import damage, small_bundles

IDLE = "class TritonPythonModel:\n    def execute(self, requests): ..."


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """Their loader starts without torch. The last one's does not start at all."""
    templates = shutil.copytree(repository._TEMPLATES, tmp_path_factory.mktemp("templates") / "copy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repository, "_TEMPLATES", templates)
        (templates / "model.py").write_text(IDLE)
        written = small_bundles(tmp_path_factory.mktemp("bundles"), 5)
        (templates / "model.py").write_text("import no_such_module")
        last = list(written.values())[-1]
        write_bundle(read_bundle(last), last)
    return written


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_triton_follows_a_store(bundles, tmp_path, monkeypatch, caplog):
    def loaded():
        index = client.get_model_repository_index().models
        return {model.name.removeprefix("tagger_") for model in index if model.state == "READY"}

    a, b, c, damaged, unloadable = bundles
    monkeypatch.setattr(follow, "LINGER_SECONDS", 0)
    publish(bundles[a], tmp_path)
    publish(bundles[b], tmp_path)
    with (
        ThreadPoolExecutor() as pool,
        local_triton(first_repository(tmp_path / "current"), 0) as triton,
        connect(triton.address) as client,
    ):
        assert loaded() == {b}
        (process_of_b,) = psutil.Process(triton.pid).children()
        following = pool.submit(Follower(tmp_path / "current", triton).run)
        eventually(lambda: loaded() == {a, b})

        publish(bundles[c], tmp_path)
        eventually(lambda: loaded() == {b, c})
        assert process_of_b.is_running()  # it was not loaded again

        damage(shutil.copytree(bundles[damaged], tmp_path / "bundles" / damaged))
        (tmp_path / "link").symlink_to(f"bundles/{damaged}")
        (tmp_path / "link").replace(tmp_path / "current")
        eventually(lambda: "parts.json has changed" in caplog.text)
        assert rollback(tmp_path) == c
        publish(bundles[unloadable], tmp_path)
        eventually(lambda: "no_such_module" in caplog.text)
        assert loaded() == {b, c}
        rollback(tmp_path)
        eventually(lambda: f"tagger_{unloadable}" not in offered_models(triton.scratch))

        publish(bundles[a], tmp_path)
        eventually(lambda: loaded() == {a, c})

        os.kill(triton.pid, signal.SIGKILL)
        with pytest.raises(Unavailable, match="Triton stopped"):
            following.result(60)


def test_triton_starts_on_the_previous_bundle_when_the_current_is_damaged(bundles, tmp_path):
    a, b, *_ = bundles
    publish(bundles[a], tmp_path)
    publish(bundles[b], tmp_path)
    damage(tmp_path / "current")
    assert a in first_repository(tmp_path / "current").parts
    damage(tmp_path / "bundles" / a)
    with pytest.raises(DamagedBundle, match=b):
        first_repository(tmp_path / "current")


def test_listening_beyond_loopback_must_be_asked_for(tmp_path):
    with pytest.raises(BadInput, match="--allow-anonymous"):
        CliRunner().invoke(altquery, ["triton", str(tmp_path), "--host", "0.0.0.0"], catch_exceptions=False)
