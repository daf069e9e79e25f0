"""What a training has finished, kept beside its bundle so that a run that was killed can go on."""

import fcntl
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from altquery.bundle.contents import Bundle, Parts
from altquery.bundle.disk import flush
from altquery.bundle.encoding import decode, encode
from altquery.errors import BadInput
from altquery_trainer.progress import finished, say

T = TypeVar("T", Bundle, Parts)

_RESULT = "result.json"


@dataclass(frozen=True)
class Checkpoint:
    root: Path

    def folder(self, step: str) -> Path:
        """Holds the step's models and tables, and whatever it leaves for later steps."""
        return self.root / step.replace(" ", "-")

    def run(self, step: str, bundle: Bundle, work: Callable[[Path], Bundle]) -> Bundle:
        """The bundle after the step. It is always read back, which leaves its large tables on disk."""
        folder = self.folder(step)
        if (folder / _RESULT).exists():
            say(f"Taken from the checkpoint: {step}.")
        else:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            _save(bundle, work(folder), folder)
        bundle = _load(bundle, folder)
        finished(step)
        return bundle


@contextmanager
def checkpoint_for(out: Path, fingerprint: str) -> Iterator[Checkpoint]:
    """Removed once training succeeds. One with another fingerprint is thrown away."""
    out = out.resolve()
    home = out.with_name(f".{out.name}.checkpoint")
    home.mkdir(0o700, parents=True, exist_ok=True)  # it holds private queries
    # TorchScript is code: what another user left here must not end up in the bundle.
    if home.is_symlink() or home.stat().st_uid != os.geteuid():
        raise BadInput(f"{home} is not your own folder. Remove it, or choose another --out.")
    lock = os.open(home, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"Another training is writing {out}. Wait, or choose another --out.") from None
        for other in set(home.glob("*/")) - {home / fingerprint}:
            say("Starting afresh: the checkpoint is of other inputs or settings.")
            _discard(other)
        (home / fingerprint).mkdir(exist_ok=True)
        yield Checkpoint(home / fingerprint)
        _discard(home / fingerprint)
        shutil.rmtree(home)
    finally:
        os.close(lock)


def _discard(path: Path) -> None:
    """Renamed first, so that no later run takes what a kill leaves of it for a checkpoint."""
    shutil.rmtree(path.rename(path.with_name(f"{path.stem}.discarded")))


def _save(before: Bundle, after: Bundle, folder: Path) -> None:
    parts, hints = after.parts, get_type_hints(Bundle)
    changed = {
        name: encode(getattr(parts, name), hint, folder / name)
        for name, hint in get_type_hints(type(parts)).items()
        if getattr(parts, name) is not getattr(before.parts, name)
    }
    others = {name: encode(getattr(after, name), hints[name], folder / name) for name in ("models", "report")}
    draft = folder / f"{_RESULT}.draft"
    draft.write_text(json.dumps([changed, others]))
    for path in folder.iterdir():
        flush(path)
    draft.rename(folder / _RESULT)


def _load(bundle: Bundle, folder: Path) -> Bundle:
    changed, others = json.loads((folder / _RESULT).read_text())
    return replace(_with(bundle, others, folder), parts=_with(bundle.parts, changed, folder))


def _with(value: T, stored: dict[str, Any], folder: Path) -> T:
    hints = get_type_hints(type(value))
    return replace(value, **{name: decode(each, hints[name], folder) for name, each in stored.items()})
