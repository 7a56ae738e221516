import pytest

from tests.workflow.walk import CleanRuns


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """Finished runs, to copy and to compare with. Their users share the xdist group "stale"."""
    return CleanRuns(tmp_path_factory.mktemp("clean"))
