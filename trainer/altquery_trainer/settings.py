"""The options of `altquery train`."""

from dataclasses import dataclass
from pathlib import Path

from altquery.option import option


@dataclass(frozen=True)
class IndexSettings:
    index: str = option("", "The index or alias to learn from and to search.")
    field: tuple[str, ...] = option((), "A field to search, such as title^3. By default, every text field.")
    base_query: Path | None = option(None, 'JSON file of your own query, with "{{query}}" for the text.')
    title_field: str = option("", "The field of titles. By default, one called title or name.")
    id_field: str = option("", "The field that holds the log's document ids, when that is not _id.")
    url_field: str = option("", "The field of addresses, for clicks logged as URLs. By default, url.")
    category_field: str = option("", "The field to learn intents from and to boost. By default, category.")
    tenant_field: str = option(
        "",
        "The field that names a document's tenant. By default the tenant column's; 'none' shares the index.",
    )


@dataclass(frozen=True)
class DataSettings:
    log: tuple[Path, ...] = option((), "A query log, or a folder of them.")
    ubi: bool = option(False, "Read the cluster's ubi_queries and ubi_events indices as a log.")
    intents: Path | None = option(None, "A table of query and intent.")
    tasks: Path | None = option(None, "A log with a task column, to fit the task similarity to.")
    synonyms: Path | None = option(None, "A Solr synonyms file, for more training pairs.")
    concepts: Path | None = option(
        None, "Is-a pairs: a file of concept, instance and count, or a WordNet folder."
    )
    min_users: int = option(3, "People who must have typed a query before it is shown to others.", at_least=1)
    half_life: float = option(14.0, "Days after which a click counts half. 0 counts all alike.", at_least=0)


@dataclass(frozen=True)
class ModelSettings:
    seed: int = option(0, "Seeds every random choice.", at_least=0, at_most=2**32 - 1)
    validation_share: float = option(
        0.05, "Share of each model's data that decides when to stop early.", at_least=0.01, at_most=0.5
    )
    layers: int = option(1, "LSTM layers of the char-LSTM. More decode slower.", at_least=1, at_most=4)
    hidden_size: int = option(
        256, "Width of the char-LSTM. Wider completes better and decodes slower.", at_least=16, at_most=2048
    )
    unroll: int = option(64, "Characters that the char-LSTM learns across.", at_least=8, at_most=512)
    learning_rate: float = option(
        0.01, "Peak learning rate of the char-LSTM; seq2seq uses half.", at_least=1e-6, at_most=1
    )
    effort: float = option(
        1.0, "Scales every model's training steps. Lower is quicker and worse.", at_least=0.001
    )
    time_budget: float = option(
        7200.0,
        "Seconds to fit the models and weights in. Reading and building tables come on top.",
        at_least=1,
    )
    pretrained: str = option(
        "sentence-transformers/all-MiniLM-L6-v2",
        "Sentence encoder, for --intents or with no --index: a Hugging Face name, a folder or 'none'.",
    )
