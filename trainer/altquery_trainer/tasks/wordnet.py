"""Is-a pairs from the nouns of a WordNet database, in Princeton's file format."""

import os
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from altquery.errors import BadInput

# A noun is its own sense and, more weakly at each step up, that sense's ancestors.
_ANCESTOR_WEIGHTS = (1.0, 0.7, 0.5)
_HYPERNYM_POINTERS = ("@", "@i")


def installed_wordnet() -> Path | None:
    """The folder that WordNet's own variable names, or else the one of the `wordnet-base` package."""
    folder = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet"))
    return folder if (folder / "data.noun").is_file() else None


def read_wordnet(folder: Path) -> pl.DataFrame:
    """Rows of concept, instance and count."""
    try:
        senses, parents = _senses(folder / "index.noun"), _parents(folder / "data.noun")
    except (OSError, ValueError, IndexError) as error:
        raise BadInput(
            f"Cannot read WordNet from {folder}: {error}. The folder must hold index.noun and data.noun."
        ) from error
    levels, reached = [senses], senses
    for weight in _ANCESTOR_WEIGHTS:
        reached = reached.join(parents, on="synset").select("instance", "count", synset="parent")
        levels.append(reached.with_columns(pl.col("count") * weight))
    names = parents.unique("synset").select("synset", concept=pl.format("{} ({})", "name", "synset"))
    return pl.concat(levels).join(names, on="synset").select("concept", "instance", "count")


def _senses(index: Path) -> pl.DataFrame:
    """A noun's senses are listed commonest first, and their use falls off about as 1 / rank."""
    rows = [
        (fields[0].replace("_", " "), 1 / rank, synset)
        for fields in _records(index)
        for rank, synset in enumerate(fields[-int(fields[2]) :], 1)
    ]
    return pl.DataFrame(rows, {"instance": pl.String, "count": pl.Float64, "synset": pl.String}, orient="row")


def _parents(data: Path) -> pl.DataFrame:
    rows = [
        (fields[0], fields[4].replace("_", " "), fields[at + 1])
        for fields in _records(data)
        for at, field in enumerate(fields)
        if field in _HYPERNYM_POINTERS
    ]
    return pl.DataFrame(rows, dict.fromkeys(("synset", "name", "parent"), pl.String), orient="row")


def _records(file: Path) -> Iterator[list[str]]:
    """The fields before the gloss. Indented lines are the licence."""
    lines = file.read_text("utf-8").splitlines()
    return (line.partition("|")[0].split() for line in lines if not line.startswith(" "))
