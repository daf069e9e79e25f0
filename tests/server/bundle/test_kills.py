"""Real writers get SIGKILL before each of their changes to the disk in turn."""

import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from altquery.bundle import disk
from altquery.bundle.shelf import publish, rollback
from altquery.bundle.store import read_bundle, write_bundle

# It forks a writer for each number that it reads, which saves importing everything again.
WRITERS = """
import os, signal, sys
from pathlib import Path
from altquery.bundle.shelf import publish
from altquery.bundle.store import read_bundle, write_bundle

action, source, target = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
bundle = read_bundle(source)
CHANGES = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.symlink", "shutil.rmtree", "ctypes.dlsym"}

def count_down(event, arguments):
    global left
    if event in CHANGES or (event == "open" and arguments[2] & os.O_WRONLY):
        if (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)

while line := sys.stdin.readline():
    if not os.fork():
        left = int(line)
        sys.addaudithook(count_down)
        publish(source, target) if action == "publish" else write_bundle(bundle, target)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture
def tmp_path():
    """In memory where possible: a disk would take most of the time, and makes no difference to a kill."""
    with TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as folder:
        yield Path(folder)


def kills(action, source, target):
    """Yields after each killed writer, and ends with the first that finishes."""
    start = shutil.copytree(target, target.with_name("start"), symlinks=True)
    command = [sys.executable, "-c", WRITERS, action, source, target]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writers:
        for changes in count():
            print(changes, file=writers.stdin, flush=True)
            if (status := int(writers.stdout.readline())) == 0:
                return
            assert status == -signal.SIGKILL
            yield
            shutil.rmtree(target)
            shutil.copytree(start, target, symlinks=True)


def test_a_killed_training_leaves_a_whole_bundle_at_out(bundles, tmp_path):
    old, new, *_ = bundles
    out = shutil.copytree(bundles[old], tmp_path / "out")
    assert {read_bundle(out).id for _ in kills("train", bundles[new], out)} == {old, new}
    assert read_bundle(out).id == new


def test_a_killed_publisher_leaves_a_store_that_serves_publishes_and_rolls_back(bundles, tmp_path):
    *earlier, old, new, later = bundles
    store, found = tmp_path / "store", set()
    for each in (*earlier, old):
        publish(bundles[each], store)
    for _ in kills("publish", bundles[new], store):
        found.add(serving := read_bundle(store / "current").id)
        assert (store / "gpu" / f"tagger_{serving}" / "config.pbtxt").exists()
        publish(bundles[later], store)
        assert all(link.exists() for link in (store / "gpu").iterdir())
        assert rollback(store) == serving
    assert found == {old, new}


@pytest.mark.parametrize("exchanges", [True, False])
def test_a_replaced_bundle_is_removed_with_or_without_an_exchange(bundles, tmp_path, monkeypatch, exchanges):
    if not exchanges:
        monkeypatch.setattr(disk, "_exchange", lambda *_: False)
    for bundle_id in list(bundles)[:2]:
        write_bundle(read_bundle(bundles[bundle_id]), tmp_path / "out")
        assert read_bundle(tmp_path / "out").id == bundle_id
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
