"""A fingerprint changes with all code that can change a result, and with nothing else."""

import pytest

from robid.files.writing import write_text
from robid.wiring import fingerprints

FILES = {
    "stage.py": '''"""About."""
from .parts import used
from . import whole
LIMIT = 3
def run():
    """Runs."""
    from .late import late
    return used(LIMIT) + late() + whole.one
def other():
    return 10
''',
    "parts.py": "from math import sin as f\ndef used(x): return f(x) + 11\ndef unused(): -12\n",
    "late.py": "TABLE = {}\nTABLE[1] = 13\ndef late(): return TABLE[1]\n",
    "whole.py": "one = 14\n",
}


@pytest.fixture
def fingerprint(tmp_path, monkeypatch):
    def after(old="", new=""):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (folder / name).write_text(text.replace(old, new) if old else text)
        monkeypatch.setattr(fingerprints, "PACKAGE", folder)
        return fingerprints.fingerprint("stage:run")

    return after


@pytest.mark.parametrize(
    "edit", [("About", "Of"), ("Runs", "Goes"), ("= 3", "= (3)  # why"), ("10", "0"), ("12", "0")]
)
def test_what_cannot_change_a_result(edit, fingerprint):
    assert fingerprint(*edit) == fingerprint()


@pytest.mark.parametrize(
    "edit", [("= 3", "= 4"), ("11", "0"), ("13", "0"), ("14", "0"), ("sin", "cos")]
)
def test_what_can(edit, fingerprint):
    assert fingerprint(*edit) != fingerprint()


@pytest.mark.parametrize(
    ("before", "after", "differs"),
    [
        ("x = 1", "x = 1  # one", False),
        ("from a import b as f\nx = f", "from a import c as f\nx = f", True),
        ("x = []\ny = x.pop()\nz = len(x)", "x = []\nz = len(x)\ny = x.pop()", True),
    ],
)
def test_a_rules_script(before, after, differs, tmp_path):
    for name, text in (("before.py", before), ("after.py", after)):
        write_text(tmp_path / name, text)
    first, second = (
        fingerprints.fingerprint_script(tmp_path / name) for name in ("before.py", "after.py")
    )
    assert (first != second) == differs
