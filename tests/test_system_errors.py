"""What the system refused is written once its cause is removed as the message says."""

import errno
import os
import re
from pathlib import Path
from unittest.mock import patch

import pytest

from robid.errors import explain_without_traceback
from robid.files.ownership import write_folder
from robid.files.paths import try_writing

FILES = {"rankings.tsv": b"1", "targets.tsv": b"2", "figures/ranks.png": b"3"}


def explain(function, *arguments):
    with pytest.raises(OSError) as caught:
        function(*arguments)
    return explain_without_traceback(caught.value)


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        (errno.EACCES, "Fix the permissions"),
        (errno.ENOSPC, "Free some disk space"),
        (errno.EDQUOT, "Free some quota"),
        (errno.EROFS, "Choose a folder that you can write to"),
    ],
)
def test_a_write_that_failed_halfway_leaves_nothing_in_the_way(code, remedy, tmp_path, monkeypatch):
    """The faults are simulated, since root may write anywhere and no test can fill a disk."""
    faulty, write_bytes = {tmp_path / "out"}, Path.write_bytes

    def write_unless_faulty(file, content):
        if content == b"3" and faulty & set(file.parents):
            raise OSError(code, os.strerror(code), str(file))
        return write_bytes(file, content)

    monkeypatch.setattr(Path, "write_bytes", write_unless_faulty)
    folder = tmp_path / "out"
    assert explain(write_folder, folder, "write", FILES, ()).endswith(f"{remedy} and run again.")
    if "Choose a folder" in remedy:
        folder = tmp_path / "other"
    else:
        faulty.clear()
    write_folder(folder, "write", FILES, ())
    assert {name: (folder / name).read_bytes() for name in FILES} == FILES


@pytest.mark.parametrize("folder", ["link", "link/results"])
def test_the_link_in_a_folders_way_is_the_file_that_is_named(folder, tmp_path):
    (tmp_path / "link").symlink_to("nowhere")
    message = explain(try_writing, tmp_path / folder)
    Path(re.search(r"'(.*)'\. Move that file away", message)[1]).rename(tmp_path / "moved")
    try_writing(tmp_path / folder)
    assert (tmp_path / folder).is_dir()


def test_a_folder_that_takes_no_file_is_named_in_place_of_the_trial_file(tmp_path):
    denied = OSError(errno.EACCES, os.strerror(errno.EACCES), str(tmp_path / "run/tmp1234"))
    with patch("tempfile.TemporaryFile", side_effect=denied):
        message = explain(try_writing, tmp_path / "run")
    folder = Path(re.search(r"'(.*)'\. Fix the permissions", message)[1])
    folder.chmod(0o700)
    try_writing(folder)
    assert list(tmp_path.rglob("*")) == [tmp_path / "run"]
