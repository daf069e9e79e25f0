import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from altquery.bundle.shelf import KEPT, in_use, publish, rollback
from altquery.bundle.store import bundle_stamp, check_destination, read_bundle
from altquery.errors import BadInput, DamagedBundle, NotFound
from commands import invoke
from small_bundles import damage


@pytest.fixture
def store(bundles, tmp_path):
    """Holds the first three."""
    for folder in list(bundles.values())[:3]:
        publish(folder, tmp_path / "store")
    return tmp_path / "store"


def current(store):
    return read_bundle(store / "current").id


def kept(store):
    """Their ids. Each must be whole, and have its models in the GPU repository."""
    ids = {read_bundle(folder).id for folder in (store / "bundles").iterdir()}
    assert {link.name for link in (store / "gpu").iterdir()} == {f"tagger_{each}" for each in ids}
    assert all("libtorch" in (link / "config.pbtxt").read_text() for link in (store / "gpu").iterdir())
    return ids


def test_the_commands_publish_and_roll_back_in_a_store_that_can_be_moved(bundles, store, tmp_path):
    _, b, c, d, _ = bundles
    assert d in invoke("publish", bundles[d], store)
    mounted = store.rename(tmp_path / "elsewhere")
    assert (current(mounted), kept(mounted)) == (d, {b, c, d})
    assert c in invoke("rollback", mounted)
    assert rollback(mounted) == current(mounted) == b
    with pytest.raises(NotFound, match="no earlier bundle"):
        rollback(mounted)
    assert current(mounted) == b


def test_a_rollback_never_returns_to_a_bundle_that_was_rolled_back(bundles, store):
    a, b, c, d, e = bundles
    rollback(store)
    assert [read_bundle(folder).id for folder in in_use(store / "current")] == [b, a, c]
    publish(bundles[d], store)
    assert kept(store) == {a, b, c, d}
    assert rollback(store) == b
    publish(bundles[e], store)
    assert c not in kept(store)


def test_a_rollback_passes_over_a_damaged_bundle_and_publishing_mends_it(bundles, store):
    a, b, *_ = bundles
    damage(store / "bundles" / b)
    assert rollback(store) == a
    assert publish(bundles[b], store) == current(store) == b


def test_the_stamp_changes_only_with_the_bundle(bundles, store):
    stamp = bundle_stamp(store / "current")
    publish(bundles[current(store)], store)
    assert bundle_stamp(store / "current") == stamp
    rollback(store)
    assert bundle_stamp(store / "current") not in (stamp, None)
    assert bundle_stamp(store / "nothing") is None


def test_a_damaged_bundle_is_not_published(bundles, store, tmp_path):
    a, b, c, d, _ = bundles
    copy = shutil.copytree(bundles[d], tmp_path / "copy")
    manifest = json.loads((copy / "manifest.json").read_text())
    damage(copy)
    with pytest.raises(DamagedBundle, match="has changed"):
        publish(copy, store)
    shutil.copy(bundles[d] / "parts.json", copy)
    (copy / "manifest.json").write_text(json.dumps(manifest | {"id": "../gpu", "models": {}}))
    with pytest.raises(DamagedBundle, match="cannot be read"):
        publish(copy, store)
    assert (current(store), kept(store)) == (c, {a, b, c})


def test_writers_take_turns(bundles, tmp_path):
    with ThreadPoolExecutor(10) as pool:
        published = pool.map(lambda folder: publish(folder, tmp_path), list(bundles.values()) * 4)
    assert list(published) == list(bundles) * 4
    assert current(tmp_path) in kept(tmp_path) and len(kept(tmp_path)) == KEPT


def test_a_store_and_other_folders_are_not_mistaken_for_each_other(bundles, store, tmp_path):
    with pytest.raises(BadInput, match="not a store"):
        publish(store / "current", tmp_path)
    with pytest.raises(NotFound, match="no store"):
        rollback(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
    with pytest.raises(BadInput, match="is in a store"):
        check_destination(store / "current")
    with pytest.raises(NotFound, match="store/current"):
        read_bundle(store)
