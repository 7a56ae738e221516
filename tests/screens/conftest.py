import pytest

from tests.screens.downloads import CONTENT


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "screen"
    path.write_bytes(CONTENT)
    return {"screen": path}


@pytest.fixture
def target(tmp_path):
    return tmp_path / "screen.h5ad"
