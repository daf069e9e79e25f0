import pytest

from small_bundles import small_bundles


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    return small_bundles(tmp_path_factory.mktemp("bundles"), 5)
