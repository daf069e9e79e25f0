"""From paths to text: folders, compression and encodings."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from xopen import xopen

from altquery.errors import AltqueryError, BadInput, NotFound

_COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}
_DATA = {".csv", ".tsv", ".txt", ".log", ".json", ".jsonl", ".ndjson", ".parquet"}


def extension(path: Path) -> str:
    """`.csv` for `LOG.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def data_files(paths: Sequence[Path]) -> list[Path]:
    """The given files, and those in the given folders in order of name. Each comes once."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = (
            [file for file in sorted(path.rglob("*")) if _is_data(file, path)] if path.is_dir() else [path]
        )
        if not found:
            raise NotFound(f"{path} holds no file ending in {', '.join(sorted(_DATA))}.")
        files.update((file.resolve(), file) for file in found)
    return list(files.values())


def _is_data(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
    # Spark and Hadoop name their output part-00000.gz.
    named_as_data = extension(file) in _DATA or file.suffix.lower() in _COMPRESSED
    is_note = file.stem.upper() in {"README", "LICENSE", "LICENCE"}
    return named_as_data and not hidden and not is_note and file.is_file() and file.stat().st_size > 0


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """The file's text, decompressed, with no byte-order mark and with `\\n` for every line end."""
    if path.suffix.lower() in {".zip", ".xls", ".xlsx", ".ods"}:
        raise BadInput(f"{path} is an archive or a workbook. Unpack it, or save it as CSV.")
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
    except LookupError:
        raise BadInput(f"--encoding {encoding} is not known. Try utf-8, cp1252 or utf-16.") from None
    try:
        with xopen(path, "rt", encoding="utf-8-sig" if is_utf8 else encoding, threads=0) as text:
            yield text
    except FileNotFoundError:
        raise NotFound(f"{path} does not exist.") from None
    except UnicodeError:
        raise BadInput(
            f"{path} is not {encoding} text. Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None
    except AltqueryError:
        raise
    except Exception as error:  # each decompressor has its own error class
        raise BadInput(f"{path} cannot be read: {error}") from error
