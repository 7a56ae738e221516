"""Remembered hashes save time, and never hide a change."""

import hashlib
import os
import shutil

import pytest

from robid.wiring import fingerprints, hashes


@pytest.fixture(autouse=True)
def in_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hashes.CACHE.mkdir(parents=True)


def test_a_large_file_is_hashed_once_and_again_after_any_write(tmp_path, monkeypatch):
    file, content = tmp_path / "large", bytes(hashes.MAX_BYTES_TO_HASH_AGAIN + 1)
    file.write_bytes(content)
    file_hash = hashes.hash_file_once(file)
    assert file_hash == hashlib.sha256(content).hexdigest()
    hashes._hash_version.cache_clear()  # as in the next invocation
    with monkeypatch.context() as patched:
        patched.delattr(hashlib, "file_digest")
        assert hashes.hash_file_once(file) == file_hash

    (other := tmp_path / "other").write_bytes(b"x" + content[1:])
    os.utime(other, ns=(0, file.stat().st_mtime_ns))
    assert hashes.hash_file_once(other.replace(file)) != file_hash


def test_a_fingerprint_is_remembered_until_the_code_changes(tmp_path, monkeypatch):
    def fingerprint(folder, text):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "stage.py").write_text(text)
        monkeypatch.setattr(fingerprints, "PACKAGE", tmp_path / folder)
        return fingerprints.fingerprint("stage:run")

    first = fingerprint("a", "run = 1")
    assert fingerprint("b", "run = 2") != first
    monkeypatch.delattr(fingerprints, "_hash_with_uses")
    assert fingerprint("c", "run = 1") == first


def test_an_entry_that_was_cut_short_is_worked_out_again():
    assert hashes.compute_once(lambda: "abc", 1) == "abc"
    [entry] = hashes.CACHE.iterdir()
    entry.write_text("")
    assert hashes.compute_once(lambda: "abc", 1) == "abc"


def test_an_edit_while_planning_is_not_remembered_for_the_old_text(tmp_path, monkeypatch):
    found = []
    for folder, edit in [("edited", "run = 2"), ("clean", "run = 1")]:
        (file := tmp_path / folder / "stage.py").parent.mkdir()
        file.write_text("run = 1")
        monkeypatch.setattr(fingerprints, "PACKAGE", file.parent)
        fingerprints._hash_sources(file.parent)
        file.write_text(edit)
        found.append(fingerprints.fingerprint("stage:run"))
        shutil.rmtree(hashes.CACHE, ignore_errors=True)
    assert found[0] == found[1]
