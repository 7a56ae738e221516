import pytest


@pytest.fixture
def quick_fits(monkeypatch):
    """Spares most of a fit's time, for tests that read neither its intervals nor its errors."""
    monkeypatch.setattr("robid.model.effects.EFFECT_RESAMPLES", 5)
    monkeypatch.setattr("robid.model.validation.VALIDATION_FOLDS", 2)
