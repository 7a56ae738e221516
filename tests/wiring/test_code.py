"""A fingerprint changes with all code that can change a result, and with nothing else."""

import pytest

from robid.files import write_text
from robid.wiring import code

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
        monkeypatch.setattr(code, "PACKAGE", folder)
        return code.fingerprint("stage:run")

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
    ("line", "others", "edited"),
    [
        ("import helper", {"helper/data.txt": ""}, "helper.py"),
        ("from helper import y", {"helper.py": "from more import *"}, "more.py"),
        ("from pack.a import y", {"pack/a.py": "from pack.b import x as y"}, "pack/b.py"),
        ("import pack.a", {"pack/a.py": ""}, "pack/__init__.py"),
    ],
)
def test_a_users_file_counts_with_the_modules_beside_it(line, others, edited, tmp_path):
    found = []
    for folder, text in [("a", "x = 1"), ("b", "x = 1  # one"), ("c", "x = 2")]:
        for name, content in {"mine.py": line, **others, edited: text}.items():
            write_text(tmp_path / folder / name, content)
        found.append(code.script_fingerprint(tmp_path / folder / "mine.py"))
    assert found[0] == found[1] != found[2]
