import pytest

from tests.workflow.walk import START, StubStages


@pytest.fixture(scope="session")
def stubs(tmp_path_factory):
    return StubStages(tmp_path_factory.mktemp("stubs"))


@pytest.fixture(scope="session")
def finished(stubs):
    run = stubs.at(stubs.scratch / "finished", START)
    run()
    return run


@pytest.fixture
def stubbed(finished, tmp_path):
    """A finished run of the stub stages, copied without `.snakemake`."""
    return finished.copy(tmp_path / "run")
