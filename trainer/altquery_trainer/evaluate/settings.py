"""The options of `altquery eval`, and of the comparison in `altquery retrain`."""

from dataclasses import dataclass
from pathlib import Path

from altquery.errors import BadInput
from altquery.option import option


@dataclass(frozen=True)
class EvalSettings:
    queries: Path | None = option(None, "A table of id and query, judged by --qrels.")
    qrels: Path | None = option(None, "TREC judgments: query id, 0, document id, grade.")
    prefixes: Path | None = option(
        None, "A table of prefix and query, to score suggestions on. By default, cut from the log."
    )
    tenant: str = option("", "The tenant that --queries and --prefixes are sent as.")
    quick: bool = option(False, "Skip the slow parts: each source's worth, context and drift.")
    most_searches: int = option(10_000, "A log with more held-out searches is sampled.", at_least=1)
    sample: int = option(500, "Searches of each slice that the slow parts run on.", at_least=1)
    seed: int = option(0, "Seeds the samples and the prefixes.", at_least=0, at_most=2**32 - 1)

    def check(self, has_log: bool) -> None:
        if bool(self.queries) != bool(self.qrels):
            raise BadInput("--queries and --qrels go together. Give both.")
        if self.queries and has_log:
            raise BadInput("Judge by a log or by --qrels, not both at once.")
        if not (self.queries or has_log or self.prefixes):
            raise BadInput("There is nothing to score. Give --log, --queries with --qrels, or --prefixes.")


@dataclass(frozen=True)
class ContestSettings:
    tolerance: float = option(
        0.01, "A fall in nDCG@10, or in suggestions' MRR@10, that still counts as no worse.", at_least=0
    )
