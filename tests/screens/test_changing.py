"""A file that another program is writing."""

import fcntl
import hashlib
import runpy

import pytest

from robid.errors import InputError
from robid.files.paths import HOME
from robid.screens.download import checksums
from robid.screens.source import open_source
from robid.settings.dataset import ReadOptions
from robid.wiring.job import Job
from tests.screens.files import processed, save, small_screen


@pytest.fixture
def path(tmp_path):
    return save(small_screen(), tmp_path / "in.h5ad")


def grow(path):
    with path.open("ab") as file:
        file.write(b"more")


def run(script, job):
    runpy.run_path(str(HOME / "workflow/scripts" / script))["main"](job)


def test_a_locked_file_is_not_called_damaged(path, tmp_path, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # as HDF5 does for a writer
        with pytest.raises(InputError, match="Another program has it open for writing"):
            processed(path, tmp_path)
    assert processed(path, tmp_path).n_obs > 0


@pytest.mark.parametrize("stumbles", [False, True])
def test_a_change_while_it_is_read(stumbles, path, tmp_path):
    def read():
        with open_source(path, ReadOptions()):
            grow(path)
            if stumbles:
                raise OSError("bad object header")

    with pytest.raises(InputError, match="changed while it was being read"):
        read()
    assert processed(path, tmp_path).n_obs == small_screen().n_obs  # the writer has finished


def test_a_change_while_it_is_hashed_leaves_no_record(path, tmp_path, monkeypatch):
    def blocks(path):
        yield path.read_bytes()
        grow(path)

    monkeypatch.setattr(checksums, "_read_chunks", blocks)
    with pytest.raises(InputError, match="changed while"):
        checksums.verify(path, checksums.ExpectedFile())
    context = {"path": str(path), "file": dict.fromkeys(["bytes", "sha256", "md5"])}
    with pytest.raises(InputError, match="changed while"):
        run("verify_file.py", Job({}, {"input_record": str(tmp_path / "r.json")}, context=context))
    assert not (tmp_path / "r.json").exists()
    monkeypatch.undo()  # the writer has finished
    run("verify_file.py", Job({}, {"input_record": str(tmp_path / "r.json")}, context=context))
    assert hashlib.sha256(path.read_bytes()).hexdigest() in (tmp_path / "r.json").read_text()


def test_a_change_since_it_was_hashed_leaves_no_screen(path, tmp_path):
    checksums.write_input_record(tmp_path / "r.json", path, "0" * 64)
    grow(path)
    job = Job(
        {},
        {"screen": str(tmp_path / "screen.h5ad")},
        settings={"preprocessing": {}, "sheet": ""},
        context={"input_records": {"source": str(tmp_path / "r.json")}},
    )
    with pytest.raises(InputError, match="changed while"):
        run("preprocess_screen.py", job)
    assert not (tmp_path / "screen.h5ad").exists()
