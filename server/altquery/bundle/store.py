"""Writes and reads a bundle's folder. Nothing else knows its layout."""

import hashlib
import os
import shutil
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from altquery.bundle.contents import Bundle, Parts
from altquery.bundle.encoding import decode, encode
from altquery.bundle.report import TrainingReport
from altquery.errors import BadInput, DamagedBundle, NotFound
from altquery.hosts.protocol import ExportedModel, Signature
from altquery.hosts.repository import model_files, write_repositories

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PARTS = "parts.json"
TABLES = "tables"
TRITON = "triton"


@dataclass(frozen=True)
class _Manifest:
    altquery_format: int
    id: str
    created: datetime
    settings: dict[str, Any]
    report: TrainingReport
    models: dict[str, Signature]
    sha256: dict[str, str]


def check_destination(folder: Path) -> None:
    """Only an earlier bundle may be replaced: anything else in the way is somebody's data."""
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not _is_only_a_bundle(folder)):
        raise BadInput(f"{folder} holds files that are not a bundle's. Choose another --out.")
    parent = next(each for each in folder.resolve().parents if each.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise BadInput(f"Nothing can be written in {parent}. Choose another --out.")


def write_bundle(bundle: Bundle, folder: Path) -> str:
    """Returns the bundle's id. The folder appears whole, or not at all."""
    folder = folder.resolve()
    check_destination(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        draft = Path(scratch, "new")
        (draft / TABLES).mkdir(parents=True)
        (draft / PARTS).write_bytes(orjson.dumps(encode(bundle.parts, Parts, draft / TABLES / "part")))
        contents = [*_checksums(draft).values(), *(_sha256(model.cpu) for model in bundle.models.values())]
        bundle_id = hashlib.sha256("".join(contents).encode()).hexdigest()[:12]
        write_repositories(draft / TRITON, bundle_id, bundle.models)
        signatures = {name: model.signature for name, model in bundle.models.items()}
        manifest = _Manifest(
            FORMAT_VERSION,
            bundle_id,
            bundle.created,
            bundle.settings,
            bundle.report,
            signatures,
            _checksums(draft),
        )
        (draft / MANIFEST).write_bytes(TypeAdapter(_Manifest).dump_json(manifest, indent=1))
        _flush(draft)
        _swap(draft, folder)
    return bundle_id


def read_bundle(folder: Path) -> Bundle:
    manifest = _verified_manifest(folder)
    models = {
        name: ExportedModel(*model_files(folder / TRITON, manifest.id, name), signature)
        for name, signature in manifest.models.items()
    }
    parts = decode(orjson.loads((folder / PARTS).read_bytes()), Parts, folder / TABLES)
    return replace(
        Bundle(parts, models, manifest.report, manifest.settings), id=manifest.id, created=manifest.created
    )


def triton_repository(folder: Path) -> Path:
    """The model repository for Triton's Python backend, once the bundle is known to be whole."""
    _verified_manifest(folder)
    return folder / TRITON / "cpu"


def _verified_manifest(folder: Path) -> _Manifest:
    if not (folder / MANIFEST).is_file():
        raise NotFound(f"There is no bundle at {folder}. Make one with `altquery train --out {folder}`.")
    try:
        stored = orjson.loads((folder / MANIFEST).read_bytes())
        if stored["altquery_format"] > FORMAT_VERSION:
            raise BadInput(f"The bundle at {folder} was written by a newer altquery. Upgrade to read it.")
        manifest = TypeAdapter(_Manifest).validate_python(stored)
    except (orjson.JSONDecodeError, ValidationError, KeyError, TypeError) as error:
        raise DamagedBundle(f"The bundle at {folder} is damaged: {MANIFEST} cannot be read.") from error
    found = _checksums(folder)
    models = (model_files(Path(TRITON), manifest.id, name)[0].as_posix() for name in manifest.models)
    for name in (*manifest.sha256, *models, PARTS):
        if name not in found or found[name] != manifest.sha256.get(name):
            fault = "has changed" if name in found else "is missing"
            raise DamagedBundle(f"The bundle at {folder} is damaged: {name} {fault}. Copy or train it again.")
    return manifest


def _is_only_a_bundle(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()}
    return {MANIFEST, PARTS} <= names <= {MANIFEST, PARTS, TABLES, TRITON}


def _checksums(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): _sha256(path) for path in files}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())


def _swap(draft: Path, folder: Path) -> None:
    """A folder cannot be renamed over another. Killed between the renames, the old one is still whole."""
    previous = folder.with_name(f"{folder.name}.{draft.parent.name.rpartition('-')[2]}.previous")
    if folder.exists():
        folder.rename(previous)
    draft.rename(folder)
    shutil.rmtree(previous, ignore_errors=True)
