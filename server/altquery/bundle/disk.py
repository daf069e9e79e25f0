"""Changes to folders that a kill or a power cut cannot leave half done."""

import ctypes
import errno
import os
import sys
from pathlib import Path

_AT_FDCWD = -100
_EXCHANGE = 2  # Linux's RENAME_EXCHANGE, and macOS's RENAME_SWAP


def flush(path: Path) -> None:
    """A file's bytes, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(draft: Path, folder: Path) -> None:
    """What was at `folder` is left in the draft's parent, for the caller to remove."""
    for path in (*draft.rglob("*"), draft):
        flush(path)
    if not folder.exists():
        draft.rename(folder)
    elif not _exchange(draft, folder):
        # Killed between these renames, the old folder is still whole, though under another name.
        previous = folder.rename(folder.with_name(f"{draft.parent.name.lstrip('.')}.previous"))
        draft.rename(folder)
        previous.rename(draft)
    flush(folder.parent)


def _exchange(one: Path, other: Path) -> bool:
    """In one step. False where the system cannot, as on NFS."""
    libc = ctypes.CDLL(None, use_errno=True)
    call = getattr(libc, "renameatx_np" if sys.platform == "darwin" else "renameat2", None)
    if call is None:
        return False
    if call(_AT_FDCWD, bytes(one.absolute()), _AT_FDCWD, bytes(other.absolute()), _EXCHANGE) == 0:
        return True
    if (cause := ctypes.get_errno()) in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        return False
    raise OSError(cause, os.strerror(cause), str(other))
