"""A store: the last few bundles that were published, and a link to the one to serve.

current -> bundles/<id>    moving this link is the one step that publishes, or rolls back
bundles/<id>/
history                    ids, the last published first; any before the current one was rolled back
gpu/                       links to every kept bundle's models: a repository for Triton to poll
"""

import fcntl
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from altquery.bundle.disk import flush, put_in_place
from altquery.bundle.store import STORE_MARK, TRITON, copy_bundle, verified_id
from altquery.errors import AltqueryError, BadInput, NotFound

KEPT = 3
CURRENT = "current"
BUNDLES = "bundles"
HISTORY = "history"
GPU = "gpu"
_DRAFTS = ".drafts"

_log = logging.getLogger(__name__)


def publish(bundle_folder: Path, store: Path) -> str:
    """Makes a copy of the bundle the current one, and returns its id."""
    verified_id(bundle_folder)  # before a store is made for it
    prepare_store(store)
    with _locked(store) as drafts:
        bundle_id = copy_bundle(bundle_folder, drafts / "bundle")
        for name in (BUNDLES, GPU):
            (store / name).mkdir(exist_ok=True)
        # A whole copy stays, as servers may have its tables mapped.
        if _fault(store, bundle_id):
            put_in_place(drafts / "bundle", store / BUNDLES / bundle_id)
        rolled_back, since = _history(store)
        kept = list(dict.fromkeys([bundle_id, *since]))[:KEPT]
        # Killed after this, the store is as if the bundle had been published and rolled back.
        (drafts / HISTORY).write_text("".join(f"{each}\n" for each in kept))
        flush(drafts / HISTORY)
        (drafts / HISTORY).replace(store / HISTORY)
        _switch(store, bundle_id, drafts)
        _prune(store, {*kept, *rolled_back[-1:]})  # a replica may not have followed the last rollback yet
    return bundle_id


def rollback(store: Path) -> str:
    """Makes the last whole bundle before the current one current, and returns its id."""
    if not (store / STORE_MARK).exists():
        raise NotFound(f"There is no store at {store}.")
    with _locked(store) as drafts:
        for bundle_id in _history(store)[1][1:]:
            if not (fault := _fault(store, bundle_id)):
                _switch(store, bundle_id, drafts)
                return bundle_id
            _log.warning("%s", fault)
    raise NotFound(f"{store} has no earlier bundle to go back to. Publish one instead.")


def prepare_store(store: Path) -> None:
    """Makes it if need be. A folder that holds anything else is somebody's data."""
    names = {path.name for path in store.iterdir()} if store.is_dir() else set()
    if store.is_file() or (names - {"lost+found"} and STORE_MARK not in names):
        raise BadInput(f"{store} is not a store, and is not empty. Choose another folder.")
    store.mkdir(parents=True, exist_ok=True)
    (store / STORE_MARK).open("a").close()


def in_use(path: Path) -> list[Path]:
    """The bundles that servers of this path may be on, or be sent back to. The path's own is first."""
    with suppress(OSError):  # then the path cannot be read either, and reading it will say why
        if path.name == CURRENT and (path.parent / STORE_MARK).exists():
            rolled_back, since = _history(path.parent)
            return [path, *(path.parent / BUNDLES / each for each in (*since[1:2], *rolled_back[-1:]))]
    return [path]


def _history(store: Path) -> tuple[list[str], list[str]]:
    """The ids that were rolled back, and the current one with those before it. The newest are first."""
    if not (store / CURRENT).is_symlink():
        return [], []
    current = (store / CURRENT).readlink().name
    ids = (store / HISTORY).read_text(errors="replace").split() if (store / HISTORY).exists() else []
    if current not in ids:  # the link was set by hand
        return [], [current, *ids]
    return ids[: ids.index(current)], ids[ids.index(current) :]


@contextmanager
def _locked(store: Path) -> Iterator[Path]:
    """One writer at a time. Gives an empty folder for drafts."""
    with (store / STORE_MARK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        drafts = store / _DRAFTS
        shutil.rmtree(drafts, ignore_errors=True)  # those of a writer that was killed
        drafts.mkdir()
        try:
            yield drafts
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def _fault(store: Path, bundle_id: str) -> str:
    try:
        found = verified_id(store / BUNDLES / bundle_id)
    except AltqueryError as error:
        return str(error)
    return "" if found == bundle_id else f"{store / BUNDLES / bundle_id} holds another bundle, {found}."


def _switch(store: Path, bundle_id: str, drafts: Path) -> None:
    for model in (store / BUNDLES / bundle_id / TRITON / GPU).glob("*"):
        if not (link := store / GPU / model.name).is_symlink():
            link.symlink_to(".." / model.relative_to(store))
    flush(store / GPU)
    flush(store)
    (drafts / CURRENT).symlink_to(Path(BUNDLES, bundle_id))
    (drafts / CURRENT).replace(store / CURRENT)
    flush(store)


def _prune(store: Path, kept: set[str]) -> None:
    for link in filter(Path.is_symlink, (store / GPU).iterdir()):
        if not kept.intersection(link.readlink().parts):
            link.unlink()
    for folder in (store / BUNDLES).iterdir():
        if folder.name not in kept:
            shutil.rmtree(folder, ignore_errors=True)
