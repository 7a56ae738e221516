import pytest

from robid import analyses


@pytest.fixture
def lean(monkeypatch):
    """Leaves out the slow tables that these tests do not read."""
    slow = {"claims", "comparisons", "bounds"}
    monkeypatch.setattr(analyses, "ANALYSES", [a for a in analyses.ANALYSES if a not in slow])
