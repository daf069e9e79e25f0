import pytest

from altquery_trainer.read.log import read_logs
from altquery_trainer.read.settings import ReadSettings


@pytest.fixture
def save(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    def read(content, name="log.csv", **options):
        return read_logs([save(content, name)], ReadSettings(**options))

    return read
