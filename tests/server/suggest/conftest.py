import asyncio
from contextlib import ExitStack

import polars as pl
import pytest

from altquery.bundle.contents import Bundle, Parts
from altquery.settings import ClusterSettings
from altquery_trainer.inputs import read_inputs
from altquery_trainer.read.settings import ReadSettings
from altquery_trainer.settings import DataSettings, IndexSettings
from altquery_trainer.suggest.build import build_suggestions
from altquery_trainer.tables.privacy import build_privacy
from altquery_trainer.weights.fit import DEFAULT_WEIGHTS
from harness import add_documents, serving


@pytest.fixture
def tables_only(opensearch_url, index_name, tmp_path):
    """Serves the suggestion tables of a log and of documents. With no model to train, it is quick."""
    cluster = ClusterSettings(opensearch_url)

    def serve(rows=(), documents=(), **settings):
        if documents:
            add_documents(cluster, index_name, documents)
        if rows:
            pl.DataFrame(rows, infer_schema_length=None).write_csv(tmp_path / "log.csv")
        data = DataSettings(log=(tmp_path / "log.csv",) if rows else ())
        index = IndexSettings(index_name if documents else "")
        inputs = asyncio.run(read_inputs(index, data, ReadSettings(), cluster))
        parts = Parts(
            build_privacy(inputs.rows, inputs.snapshot, (), by_tenant=False),
            DEFAULT_WEIGHTS,
            inputs.snapshot and inputs.snapshot.target,
            suggestions=build_suggestions(inputs.rows, inputs.snapshot, data, cluster),
        )
        return servers.enter_context(serving(Bundle(parts, {}), cluster, **settings))

    with ExitStack() as servers:
        yield serve
