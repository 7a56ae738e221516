"""Whoever does what a failed download or a wrong file says gets the right file."""

import errno
import hashlib
import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from robid.errors import InputError
from tests.screens.downloads import CONTENT, EXPECTED, fetch
from tests.screens.files import save
from tests.screens.remedies import assert_mended
from tests.screens.test_remedies import CLEAN, complain
from tests.server import serve


def test_a_link_to_the_file_that_the_user_has(files, target):
    with serve(files, then=403) as server:
        with pytest.raises(InputError) as refusal:
            fetch(target, server)
        [place] = re.findall(r"put it at (.*) or link to it from there", str(refusal.value))
        Path(place).symlink_to(files["screen"])
        assert fetch(target, server) == EXPECTED.sha256


def test_a_larger_disk(files, tmp_path, monkeypatch):
    free = {"small": 0, "large": len(CONTENT)}
    monkeypatch.setattr(shutil, "disk_usage", lambda disk: SimpleNamespace(free=free[disk.name]))
    with serve(files) as server:
        with pytest.raises(InputError, match="run on a larger disk with --directory"):
            fetch(tmp_path / "small/screen.h5ad", server)
        assert fetch(tmp_path / "large/screen.h5ad", server) == EXPECTED.sha256


def test_a_folder_whose_permissions_are_fixed(files, target, monkeypatch):
    opened = Path.open

    def heed_permissions(path, mode="r", *args, **options):  # as root does not
        if "a" in mode and not path.parent.stat().st_mode & 0o200:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return opened(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", heed_permissions)
    target.parent.chmod(0o500)
    with serve(files) as server:
        with pytest.raises(InputError, match="fix the folder's permissions"):
            fetch(target, server)
        target.parent.chmod(0o700)
        assert fetch(target, server) == EXPECTED.sha256


def measure_file(path):
    return {"bytes": path.stat().st_size, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def test_a_users_file_that_is_not_the_expected_one(tmp_path):
    meant, other = (
        save(CLEAN.copy(), tmp_path / "a.h5ad"),
        save(CLEAN[9:].copy(), tmp_path / "b.h5ad"),
    )
    message = complain(other, **measure_file(meant))
    assert "Correct the path" in message
    assert "Move it away" not in message  # nothing would take its place
    assert_mended(meant, **measure_file(meant))


def test_a_file_whose_size_and_hash_are_corrected(tmp_path):
    path = save(CLEAN.copy(), tmp_path / "cells.h5ad")
    assert "correct the `bytes` and the hash" in complain(path, bytes=9, sha256="0" * 64)
    assert_mended(path, **measure_file(path))
