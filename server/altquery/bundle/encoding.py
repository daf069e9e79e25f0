"""A part as JSON, with its arrays, tries and indices in files of their own. There is no pickle."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import faiss
import numpy as np
from marisa_trie import Trie
from pydantic import TypeAdapter
from scipy.sparse import csr_array, load_npz, save_npz


def encode(value: Any, hint: Any, stem: Path) -> Any:
    """What to put in the JSON. Files are named `stem`, then the fields that lead to them."""
    if value is None:
        return None
    if is_dataclass(value):
        hints = get_type_hints(type(value))
        return {
            name: encode(getattr(value, name), hints[name], Path(f"{stem}.{name}"))
            for name in (field.name for field in fields(value))
        }
    if isinstance(value, csr_array):
        save_npz(path := f"{stem}.npz", value, compressed=False)
    elif isinstance(value, np.ndarray):
        np.save(path := f"{stem}.npy", value, allow_pickle=False)
    elif isinstance(value, Trie):
        value.save(path := f"{stem}.marisa")
    elif isinstance(value, faiss.Index):
        faiss.write_index(value, path := f"{stem}.faiss")
    else:
        return TypeAdapter(hint).dump_python(value, mode="json")
    return {"$file": Path(path).name}


def decode(stored: Any, hint: Any, folder: Path) -> Any:
    if stored is None:
        return None
    if isinstance(stored, dict) and stored.keys() == {"$file"}:
        return _open(folder / stored["$file"])
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kind = next(kind for kind in kinds if kind is not NoneType)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: decode(value, hints[name], folder) for name, value in stored.items()})
    return TypeAdapter(hint).validate_python(stored)


def _open(path: Path) -> Any:
    if path.suffix == ".marisa":
        return Trie().mmap(str(path))
    if path.suffix == ".npz":
        return load_npz(path)
    if path.suffix == ".faiss":
        return faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
    # A plain view of the map: numpy's memmap class makes every slice slow.
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
