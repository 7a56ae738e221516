import os
import sys

import pytest

from robid.cli import main
from robid.files.paths import builtin_panels
from robid.files.writing import write_text
from tests.screens.files import save, small_screen
from tests.workflow.runs import printed


def test_inspect(tmp_path, capsys):
    screen = small_screen()
    screen.X[(screen.obs["gene"] == "non-targeting").to_numpy().argmax(), 0] = 0
    assert main(["inspect", str(save(screen, tmp_path / "s.h5ad"))]) == 0
    printed = capsys.readouterr().out
    for line in [
        "465 cells × 7 genes, dense",
        "X holds raw counts",
        "labels are in the column 'gene'",
        "150  control",
        "45  HIDDEN  (not measured)",
        "perturbed: works, 6 usable genes",
        "always_active: works, 5 usable genes",
        "drig10: does not work",
    ]:
        assert line in printed


def test_inspect_explains_a_missing_file(tmp_path, capsys):
    assert main(["inspect", str(tmp_path / "none.h5ad")]) == 1
    assert "no such file" in capsys.readouterr().err


def test_a_remedy_is_written_as_flags(tmp_path, capsys):
    screen = small_screen()
    screen.obs["cell line"] = ["a", "a", "b"] * 155
    screen.X[2::3, :3] *= 4
    assert main(["inspect", str(save(screen, tmp_path / "s.h5ad"))]) == 0
    assert "`--subset 'cell line=a'`" in " ".join(capsys.readouterr().out.split())


def test_init_never_replaces_a_file(tmp_path):
    main(["init", str(tmp_path)])
    assert (tmp_path / "config/profiles/slurm/config.yaml").exists()
    (tmp_path / "config/config.yaml").write_text("seed: 1")
    main(["init", str(tmp_path)])
    assert (tmp_path / "config/config.yaml").read_text() == "seed: 1"


@pytest.mark.parametrize(("flag", "text"), [("--version", "robid 0."), ("--help", "inspect")])
def test_flags(flag, text, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([flag])
    assert text in capsys.readouterr().out


def test_the_hidden_files_of_macos_are_passed_over(tmp_path, monkeypatch):
    for name in ("config/a.yaml", "config/._a.yaml", "config/.DS_Store"):
        write_text(tmp_path / name, "")
    for name in ("a.tsv", "._a.tsv"):
        write_text(tmp_path / "resources/panels" / name, "")
    monkeypatch.setattr("robid.cli.HOME", tmp_path)
    monkeypatch.setattr("robid.files.paths.HOME", tmp_path)
    main(["init", str(tmp_path / "new")])
    assert [file.name for file in (tmp_path / "new/config").iterdir()] == ["a.yaml"]
    assert list(builtin_panels()) == ["a"]


def test_ctrl_c_is_one_line(monkeypatch, capsys):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("robid.model.fit.fit_model", interrupted)
    assert main(["fit", "demo", "--target", "SIM1", "--output", "never.json"]) == 130
    assert capsys.readouterr().err.strip().startswith("Error: Interrupted.")


def test_run_names_a_folder_that_cannot_be_made(tmp_path):
    write_text(tmp_path / "file", "")
    command = [sys.executable, "-m", "robid", "run", "--directory", "file/run"]
    [line] = printed(command, tmp_path, succeeds=False).splitlines()
    assert line.startswith("Error: ")
    assert "file/run" in line


def test_run_needs_no_home(tmp_path):
    write_text(tmp_path / "file", "")
    homeless = os.environ | {"HOME": str(tmp_path / "file"), "XDG_CACHE_HOME": ""}
    command = [sys.executable, "-m", "robid", "run", "--list-rules", "--config", "dataset=demo"]
    assert "fit_methods" in printed(command, tmp_path, env=homeless | {"TMPDIR": str(tmp_path)})
