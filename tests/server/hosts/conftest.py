import pytest

from altquery.hosts.repository import write_repositories
from altquery_trainer.export.torchscript import export
from small_models import Counter, Tagger


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {
        "tagger": export(Tagger(), Tagger.example(2), tmp_path_factory.mktemp("tagger")),
        "counter": export(Counter(), Counter.example(2), tmp_path_factory.mktemp("counter")),
    }


@pytest.fixture(scope="module")
def repositories(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repositories")
    write_repositories(folder, "b1", models)
    return folder
