"""A digest of all that decides what training makes, so that a checkpoint serves no other inputs."""

from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import orjson
import polars as pl

from altquery_trainer.inputs import Inputs
from altquery_trainer.settings import DataSettings, ModelSettings
from altquery_trainer.shards import SHARD_ROWS
from altquery_trainer.tasks.wordnet import installed_wordnet


def fingerprint(inputs: Inputs, data: DataSettings, settings: ModelSettings) -> str:
    read_later = [_files(data.concepts or installed_wordnet()), _files(Path(settings.pretrained))]
    choices = (settings, data.min_users, data.half_life, inputs.by_tenant, inputs.synonyms)
    versions = [version(name) for name in ("altquery", "torch", "polars")]
    digest = sha256(repr((choices, read_later, versions)).encode())
    for table in (inputs.rows, inputs.top_results, inputs.intents, inputs.tasks):
        digest.update(repr(table is not None and (table.schema, len(table))).encode())
        for some in (pl.DataFrame() if table is None else table).iter_slices(SHARD_ROWS):
            digest.update(some.hash_rows().to_numpy().tobytes())
    if snapshot := inputs.snapshot:
        digest.update(repr((snapshot.target, snapshot.terms)).encode() + snapshot.ids.tobytes())
        for document in snapshot.documents:
            digest.update(orjson.dumps(document))
    return digest.hexdigest()


def _files(path: Path | None) -> list[tuple[str, int, int]]:
    """The name, size and time of a file, or of those in a folder."""
    found = [file for file in (path, *sorted(path.glob("*"))) if file.is_file()] if path else []
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in found]
