import pytest

from robid.cli import main
from tests.screens.files import save, small_screen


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
