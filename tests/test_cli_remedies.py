"""Whoever types what the `robid` command advises gets the result."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import robid
from robid.cli import main
from robid.tables import read_tsv
from tests.advice import read_flags
from tests.screens.files import save, small_screen
from tests.workflow.runs import printed

FIT = ["fit", "cells.h5ad", "--predictors", "ACTB"]
FIT_RPL5 = [*FIT, "--target", "RPL5", "--output", "model.json"]


@pytest.fixture(autouse=True)
def beside_a_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("robid.model.effects.EFFECT_RESAMPLES", 5)  # most of a fit's time
    cells = small_screen()
    cells.var["gene_name"] = cells.var["gene_name"].replace({"PKM": "A", "CFL1": "B"})
    save(cells, "cells.h5ad")


def test_an_unknown_flag_is_corrected_by_the_usage_or_removed(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["inspect", "cells.h5ad", "--lable", "gene"])
    message = capsys.readouterr().err
    assert "--lable gene. Correct or remove them" in message
    [flag] = re.findall(r"\[(--\w+) LABEL\]", message)
    for flags in ([flag, "gene"], []):
        assert main(["inspect", "cells.h5ad", *flags]) == 0
        assert "150  control" in capsys.readouterr().out


def test_a_repeated_flag_is_given_once_with_no_example_from_another_subcommand(capsys):
    assert main(["inspect", "cells.h5ad", "--label", "batch", "--label", "gene"]) == 1
    message = capsys.readouterr().err
    assert "Give it once" in message
    [[flag]] = read_flags(message)
    assert main(["inspect", "cells.h5ad", flag, "gene"]) == 0


def test_the_example_of_several_values_for_fit(capsys):
    command = [*FIT, "--output", "model.json"]
    assert main([*command, "--target", "A", "--target", "B"]) == 1
    _, example = read_flags(capsys.readouterr().err)
    assert main([*command, *example]) == 0
    assert robid.Model.load("model.json").target == "A+B"


@pytest.mark.slow
def test_the_example_of_several_values_for_run(monkeypatch, capsys):
    from snakemake.cli import get_argument_parser  # here, because it is slow to import

    monkeypatch.setattr("os.execv", lambda _, command: sys.exit(command))
    assert main(["run", "--config", "seed=1", "--config", "repeats=5"]) == 1
    _, example = read_flags(capsys.readouterr().err)
    with pytest.raises(SystemExit) as started:
        main(["run", *example])
    told = started.value.code[3:]  # after `python -m snakemake`
    assert get_argument_parser().parse_args(told).config == ["seed=1", "repeats=5"]


def test_outputs_get_the_ending_that_is_asked_for(capsys):
    def write_as_advised(*command):
        assert main([*command, "--output", "out.xlsx"]) == 1
        [ending] = re.findall(r"a name that ends in (\.\w+)", capsys.readouterr().err)
        assert main([*command, "--output", f"out{ending}"]) == 0
        return f"out{ending}"

    model = write_as_advised(*FIT, "--target", "RPL5")
    assert len(read_tsv(write_as_advised("predict", model, "cells.h5ad"))) == 465
    assert read_tsv(write_as_advised("evaluate", model, "cells.h5ad"))["mse"].gt(0).all()


def test_an_interrupted_command_is_run_again(monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as ctrl_c:
        ctrl_c.setattr("robid.files.ownership.hash_file", interrupt)  # just after it is written
        assert main(FIT_RPL5) == 130
    assert (
        capsys.readouterr().err == "\nError: Interrupted. Run the same command again to finish.\n"
    )
    assert main(FIT_RPL5) == 0
    assert robid.Model.load("model.json").target == "RPL5"


@pytest.mark.slow
def test_the_command_that_init_suggests_plans_a_run_of_the_edited_config(capsys):
    main(["init", "new folder"])
    advice = r"Edit (\S+), then type `(.*)` in (.*)"
    [(file, command, folder)] = re.findall(advice, capsys.readouterr().out)
    config = Path(folder, file)
    config.write_text(re.sub("(?m)^dataset:.*", "dataset: ../cells.h5ad", config.read_text()))
    planned = printed([sys.executable, "-m", *shlex.split(command), "--dry-run"], Path(folder))
    assert "results/cells/" in planned
