import hashlib
import json
import shutil
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from altquery.bundle import store
from altquery.bundle.contents import Parts
from altquery.bundle.encoding import decode
from altquery.bundle.store import FORMAT_VERSION, bundle_stamp, read_bundle, write_bundle
from altquery.errors import BadInput, DamagedBundle, NotFound


@pytest.fixture
def copy(shop, tmp_path):
    return shutil.copytree(shop.folder / "bundle", tmp_path / "bundle")


def test_a_bundle_read_and_written_again_is_the_same(shop, tmp_path):
    assert write_bundle(shop.bundle, tmp_path / "again") == shop.bundle.id
    again = read_bundle(tmp_path / "again")
    assert (again.report, again.parts.weights, again.parts.target) == (
        shop.bundle.report,
        shop.bundle.parts.weights,
        shop.bundle.parts.target,
    )
    assert {path.suffix for path in (tmp_path / "again/tables").iterdir()} <= {
        ".npy",
        ".npz",
        ".marisa",
        ".faiss",
    }
    assert [path.name for path in tmp_path.iterdir()] == ["again"]


@pytest.mark.parametrize(
    "pattern", ["parts.json", "tables/*.faiss", "triton/cpu/*/1/model.pt", "manifest.json"]
)
def test_a_changed_file_is_refused(copy, pattern):
    path = next(copy.glob(pattern))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(DamagedBundle, match=path.name):
        read_bundle(copy)


def test_a_missing_file_or_bundle_is_named(copy):
    next(copy.glob("tables/*.npy")).unlink()
    with pytest.raises(DamagedBundle, match="is missing"):
        read_bundle(copy)
    with pytest.raises(NotFound, match="no bundle at"):
        read_bundle(copy / "nothing")


@pytest.mark.parametrize("pattern", ["parts.json", "tables/*.faiss", "tables/*.npy", "tables/*.marisa"])
def test_a_file_that_matches_its_checksum_but_does_not_decode_is_refused(copy, pattern):
    path, manifest = next(copy.glob(pattern)), json.loads((copy / "manifest.json").read_text())
    path.write_bytes(b"[1]")
    manifest["sha256"][path.relative_to(copy).as_posix()] = hashlib.sha256(b"[1]").hexdigest()
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(DamagedBundle, match="cannot be read"):
        read_bundle(copy)


def test_a_bundle_replaced_while_it_is_read_is_not_mixed_with_the_next(shop, copy, monkeypatch):
    def replace_first(*arguments):
        monkeypatch.undo()
        write_bundle(replace(shop.bundle, parts=replace(shop.bundle.parts, spelling=None)), copy)
        return decode(*arguments)

    stamp = bundle_stamp(copy)
    monkeypatch.setattr(store, "decode", replace_first)
    assert read_bundle(copy).id != shop.bundle.id
    assert bundle_stamp(copy) not in (stamp, None)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "manifest.json").write_text(json.dumps({"altquery_format": FORMAT_VERSION + 1}))
    with pytest.raises(BadInput, match="newer altquery"):
        read_bundle(copy)


def test_only_a_bundle_is_ever_replaced(shop, copy):
    other = replace(shop.bundle, parts=replace(shop.bundle.parts, spelling=None))
    assert write_bundle(other, copy) == read_bundle(copy).id != shop.bundle.id
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(BadInput, match="not a bundle's"):
        write_bundle(shop.bundle, copy)
    assert (copy / "notes.txt").read_text() == "mine"


def test_a_failed_write_leaves_the_last_bundle_whole(shop, copy, monkeypatch):
    def fail(*_):
        raise OSError("disk full")

    monkeypatch.setattr(store, "write_repositories", fail)
    with pytest.raises(OSError, match="disk full"):
        write_bundle(shop.bundle, copy)
    assert read_bundle(copy).id == shop.bundle.id
    assert [path.name for path in copy.parent.iterdir()] == ["bundle"]


def stored_fields(kind, path):
    inner = [each for each in (kind, *get_args(kind)) if is_dataclass(each)]
    if not inner:
        yield path
    for each in inner:
        hints = get_type_hints(each)
        for field in fields(each):
            yield from stored_fields(hints[field.name], f"{path}.{field.name}")


def test_the_stored_fields_are_those_of_this_format_version():
    """Users' bundles must keep opening: a change here needs a new format version and a migration."""
    listed = Path(__file__).with_name(f"format_{FORMAT_VERSION}.txt").read_text().split()
    assert list(stored_fields(Parts, "parts")) == listed
