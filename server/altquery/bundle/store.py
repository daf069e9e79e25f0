"""Writes and reads a bundle's folder. Nothing else knows its layout."""

import hashlib
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import Field, TypeAdapter, ValidationError

from altquery.bundle.contents import Bundle, Parts
from altquery.bundle.disk import put_in_place
from altquery.bundle.encoding import decode, encode
from altquery.bundle.report import TrainingReport
from altquery.errors import AltqueryError, BadInput, DamagedBundle, NotFound
from altquery.hosts.protocol import ExportedModel, Signature
from altquery.hosts.repository import model_files, write_repositories

T = TypeVar("T")

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PARTS = "parts.json"
TABLES = "tables"
TRITON = "triton"
STORE_MARK = "altquery-store.lock"  # in a folder of published bundles, which shelf.py keeps
_READS = 3


@dataclass(frozen=True)
class _Manifest:
    altquery_format: int
    id: Annotated[str, Field(pattern=r"^\w+$")]  # it names folders
    created: datetime
    settings: dict[str, Any]
    report: TrainingReport
    models: dict[str, Signature]
    sha256: dict[str, str]


def check_destination(folder: Path) -> None:
    """Only an earlier bundle may be replaced: anything else in the way is somebody's data."""
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not _is_only_a_bundle(folder)):
        raise BadInput(f"{folder} holds files that are not a bundle's. Choose another --out.")
    if any((each / STORE_MARK).exists() for each in folder.resolve().parents):
        raise BadInput(f"{folder} is in a store. Choose another --out, then run `altquery publish`.")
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
        put_in_place(draft, folder)
    return bundle_id


def read_bundle(folder: Path) -> Bundle:
    """Every failure is an AltqueryError."""
    return _read(folder, _decoded)


def verified_id(folder: Path) -> str:
    """Checks every file, and decodes none."""
    return _read(folder, lambda _, manifest: manifest.id)


def copy_bundle(folder: Path, target: Path) -> str:
    """Into a new folder, without any file that the manifest does not list. Returns the bundle's id."""
    source, names = _read(folder, lambda real, manifest: (real, [*manifest.sha256, MANIFEST]))
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
    return verified_id(target)


def bundle_stamp(folder: Path) -> object | None:
    """Changes when the path leads to another bundle, or its manifest is rewritten. None without one."""
    real = os.path.realpath(folder)
    try:
        status = Path(real, MANIFEST).stat()
    except OSError:
        return None
    return real, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def triton_repository(folder: Path) -> Path:
    """The model repository for Triton's Python backend, once the bundle is known to be whole."""
    return _read(folder, lambda real, _: real / TRITON / "cpu")


def _read(folder: Path, take: Callable[[Path, _Manifest], T]) -> T:
    """Starts again if the folder was replaced meanwhile, so that the result is of one bundle."""
    real = Path(os.path.realpath(folder))  # once: a store's link may move on
    for _ in range(_READS):
        if (stamp := bundle_stamp(real)) is None:
            raise _no_bundle(folder)
        try:
            taken = take(real, _verified_manifest(real))
        except Exception as error:  # numpy, FAISS and the others share no base class
            if bundle_stamp(real) != stamp:
                continue
            if isinstance(error, AltqueryError):
                raise
            raise DamagedBundle(f"The bundle at {real} cannot be read: {error}") from error
        if bundle_stamp(real) == stamp:
            return taken
    raise DamagedBundle(f"The bundle at {real} keeps changing. Read it once it has been written.")


def _no_bundle(folder: Path) -> NotFound:
    if os.path.lexists(folder / STORE_MARK):
        return NotFound(f"{folder} is a store. Its bundle is at {folder / 'current'}.")
    return NotFound(f"There is no bundle at {folder}. Make one with `altquery train` or `altquery publish`.")


def _decoded(folder: Path, manifest: _Manifest) -> Bundle:
    models = {
        name: ExportedModel(*model_files(folder / TRITON, manifest.id, name), signature)
        for name, signature in manifest.models.items()
    }
    parts = decode(orjson.loads((folder / PARTS).read_bytes()), Parts, folder / TABLES)
    if not isinstance(parts, Parts):
        raise ValueError(f"{PARTS} holds no parts.")
    return Bundle(parts, models, manifest.report, manifest.settings, manifest.id, manifest.created)


def _verified_manifest(folder: Path) -> _Manifest:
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
