import os
import shutil
import sys

import pytest

import robid
from robid.cli import main
from robid.files.paths import find_builtin_panels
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
        "6 genes are not measured",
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
    assert list(find_builtin_panels()) == ["a"]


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


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("fit demo --output m.json --target SIM1 --target SIM2", "--target"),
        ("fit demo --output m.json --target=SIM1 --targ SIM2", "--target"),
        ("fit demo --output m.json --target SIM1 --predictors 10 --predictors 3", "--predictors"),
        ("fit demo --output m.json --target SIM1 --seed 0 --seed 1", "--seed"),
        ("predict m.json demo --output a.tsv --output b.tsv", "--output"),
        ("evaluate m.json demo --output a.tsv --batch a --batch b", "--batch"),
        ("inspect demo --guide-matrix a --guide-matrix b", "--guide-matrix"),
        ("run --config dataset=demo --cores 1 --config seed=1", "--config"),
        ("run -C dataset=demo --config seed=1", "--config"),
        ("run -c1 --cores 2", "--cores"),
    ],
)
def test_a_repeated_flag_that_would_lose_a_value_is_refused(
    command, flag, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.execv", lambda *_: pytest.fail("Snakemake was started"))
    assert main(command.split()) == 1
    assert f"`{flag}` is given more than once" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_flags_that_collect_their_values_may_be_repeated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(small_screen(), "cells.h5ad")
    command = "fit cells.h5ad --target RPL5 --predictors 2 --output m.json --output m.json"
    repeated = "--exclude PKM --exclude CFL1 --subset batch=1 --subset batch=2"
    assert main([*command.split(), *repeated.split()]) == 0
    model = robid.Model.load("m.json")
    assert [gene.symbol for gene in model.normalisation.excluded] == ["RPL5", "PKM", "CFL1"]
    assert model.settings["subset"] == {"batch": ["1", "2"]}


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("predict absent.json absent.h5ad --output p.csv", ".tsv"),
        ("predict absent.json absent.h5ad --output p.tsv.gz", ".tsv"),
        ("evaluate absent.json absent.h5ad --output errors.xlsx", ".tsv"),
        ("fit absent.h5ad --target RPL5 --output model.pkl", ".json"),
    ],
)
def test_an_ending_of_another_format_is_refused_before_any_input_is_read(command, ending, capsys):
    assert main(command.split()) == 1
    assert f"a name that ends in {ending}" in capsys.readouterr().err


def test_fit_and_save_replace_our_own_model_but_not_a_colleagues_copy(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    save(small_screen(), "cells.h5ad")
    model = robid.fit_model("cells.h5ad", "RPL5", 2)
    model.save("ours.json")
    theirs = shutil.copy(tmp_path / "ours.json", tmp_path / "theirs.json")
    before = theirs.read_bytes()

    fit = ["fit", "cells.h5ad", "--target", "PKM", "--predictors", "2", "--output"]
    assert main([*fit, "theirs.json"]) == 1
    assert "theirs.json was not written by robid" in capsys.readouterr().err
    with pytest.raises(robid.InputError, match="not written by robid"):
        model.save(theirs)
    assert theirs.read_bytes() == before

    assert main([*fit, "ours.json"]) == 0
    assert robid.Model.load("ours.json").target == "PKM"
    model.save("ours.json")
    assert robid.Model.load("ours.json").target == "RPL5"
