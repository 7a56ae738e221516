"""Two settings of one panel stand side by side, for as long as their screen is the current one."""

from dataclasses import replace

import pytest

from robid import Results, compare, run_study
from robid.tables import read_tsv
from robid.wiring.plan import Invocation, Plan
from tests.screens.files import small_table
from tests.workflow.runs import QUICK, jobs
from tests.workflow.walk import START, STUDY, RealStages

pytestmark = pytest.mark.xdist_group("tags")

RESEEDED = {"tag": "again", "seed": 5}
TAGGED, COMPARISON = f"{STUDY}.again", "results/comparison/rankings.tsv"


@pytest.fixture(scope="module")
def both(finished, tmp_path_factory):
    """A run without a tag and then one with a tag, and what the second printed."""
    run = finished.copy(tmp_path_factory.mktemp("tags") / "run")
    run.config = run.config | RESEEDED
    return run, run()


@pytest.fixture
def run(both, tmp_path, monkeypatch):
    copy = both[0].copy(tmp_path / "run")
    monkeypatch.chdir(copy.folder)
    return copy


def compared(run, **changes):
    return [panel for _, panel in Plan.of(run.config | changes, Invocation(run.folder)).compared]


def marked(run):
    return sorted(file.parent.name for file in run.folder.glob("results/*/*/OUTDATED.txt"))


def test_a_tag_leaves_the_other_run_as_it_was(both, stubs):
    run, output = both
    stubs.check(run, START)
    stubs.check(run, START | {"seed": 5}, TAGGED)
    assert marked(run) == []
    assert output.endswith("\nComparison: results/comparison/report.html\n")
    assert jobs(run("--dry-run", tag=None, seed=0)) == []


def test_the_comparison_names_the_settings_and_the_genes_that_differ():
    first, second = (
        run_study(small_table(), panel="perturbed", **QUICK | more)
        for more in ({}, {"tag": "linear", "scale": "linear"})
    )
    table = compare([first, second]).rankings
    assert set(zip(table.panel, table.tag, table.settings, strict=True)) == {
        ("perturbed", "", "scale=log1p"),
        ("perturbed.linear", "linear", "scale=linear"),
    }
    assert list(table.query("tag == 'linear'").mse.dropna()) == list(second.rankings.mse.dropna())

    source = second.about.source | {"panel": {"rule": "perturbed", "targets": ["RPL5"]}}
    edited = Results(replace(second.about, source=source), second.files)
    settings = compare([first, edited]).rankings.groupby("tag").settings.first()
    assert "panel.targets=[RPL5]" in settings["linear"]
    assert "panel.targets=[RPL5]" not in settings[""]


def test_only_whole_runs_of_the_same_panel_are_compared(run):
    assert compared(run, tag="third") == ["genes", "genes.again", "genes.third"]
    assert compared(run, panel="perturbed") == ["perturbed.again"]
    (run.folder / f"results/{STUDY}/rankings.tsv").write_text("edited")
    assert compared(run) == ["genes.again"]


def test_a_new_screen_marks_every_tag_and_a_panels_first_job_retires_its_results(run, stubs):
    changed = stubs.at(run.folder, START | {"data": 1})
    changed("results/cells/screen.h5ad")
    assert not (run.folder / "results/comparison").exists()
    assert marked(run) == ["genes", "genes.again"]
    assert "fact data=0" in (run.folder / f"results/{STUDY}/rankings.tsv").read_text()
    changed(f"results/{TAGGED}/work/cells.npz", **RESEEDED)
    assert marked(run) == ["genes"]
    assert not [*run.folder.glob(f"results/{TAGGED}/[!.]*.*")]
    (run.folder / f"results/{STUDY}/OUTDATED.txt").unlink()  # the record decides, not the marker
    assert compared(run) == ["genes.again"]


@pytest.mark.slow
def test_the_run_that_changes_the_screen_drops_the_other_tag(tmp_path):
    real = RealStages(tmp_path)
    run = real.clean(START)
    run(COMPARISON, **RESEEDED)
    assert set(read_tsv(run.folder / COMPARISON).settings) == {"seed=0", "seed=5"}
    # The same cells and labels, so that only the values tell that the panel's cells are new.
    cells = small_table()
    cells.assign(ACTB=cells.ACTB[::-1].to_numpy()).to_csv(run.folder / "cells.csv", index=False)
    run(f"results/{STUDY}/work/cells.npz")
    assert not [*run.folder.glob(f"results/{STUDY}/[!.]*.*")]
    small_table().to_csv(run.folder / "cells.csv", index=False)
    run(f"results/{STUDY}/rankings.tsv")
    small_table(1).to_csv(run.folder / "cells.csv", index=False)
    run(COMPARISON, **RESEEDED)
    assert set(read_tsv(run.folder / COMPARISON).panel) == {"genes.again"}
    assert marked(run) == ["genes"]
