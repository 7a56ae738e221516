"""Two settings of one panel stand side by side, for as long as their screen is the current one."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest

from robid import InputError, Results, compare, run_study
from robid.files.paths import VERSION
from robid.tables import read_tsv
from robid.wiring.plan import Invocation, Plan
from tests.screens.files import save, small_screen, small_table
from tests.workflow.runs import QUICK, Run, jobs
from tests.workflow.walk import START, STUDY, RealStages

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("tags")]

RESEEDED = {"tag": "again", "seed": 5, "compare_tags": [""]}
TAGGED, COMPARISON = f"{STUDY}.again", "results/comparison/rankings.tsv"


@pytest.fixture(scope="module")
def both(finished, tmp_path_factory):
    """A run without a tag and then one with a tag, and what the second printed."""
    run = finished.copy(tmp_path_factory.mktemp("tags") / "run")
    run.config = run.config | RESEEDED
    return run, run()


@pytest.fixture
def run(both, stubs, tmp_path, monkeypatch):
    copy = both[0].copy(tmp_path / "run")
    monkeypatch.chdir(copy.folder)
    monkeypatch.setattr("robid.wiring.other_tags.HOME", stubs.home)
    return copy


def compared(run, **changes):
    plan = Plan.from_config(run.config | changes, Invocation(run.folder))
    plan.require_other_tags()
    return [panel for _, panel in plan.compared]


def read_flags(message):
    """Return the flags with which a refusal says to run a tag first."""
    return shlex.split(re.search("run it first, with `(.*?)` followed by its settings", message)[1])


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


def test_the_comparison_holds_only_this_run_and_the_named_tags(run):
    shutil.copytree(f"results/{STUDY}", f"results/{STUDY}.bak")
    assert compared(run, compare_tags=[]) == ["genes.again"]
    assert compared(run, compare_tags=["again", "", ""]) == ["genes.again", "genes"]
    assert compared(run, tag=None, compare_tags=["again"]) == ["genes", "genes.again"]
    assert "Comparison" not in run(compare_tags=[])
    with pytest.raises(
        InputError, match=r"names 'bak', but results/cells/genes\.bak holds no such"
    ):
        compared(run, compare_tags=["bak"])


def test_a_missing_tag_stops_the_run_before_any_job_unless_no_comparison_is_asked_for(run):
    before = run.snapshot()
    output = run(succeeds=False, compare_tags=["typo"], seed=6)
    assert "Error: `compare_tags` names 'typo'" in output
    written = {file.name for file, time in run.snapshot().items() if before.get(file) != time}
    assert written <= {".origins.json"}
    assert jobs(run("answer", "--dry-run", compare_tags=["typo"])) == []


def test_a_missing_tag_is_taken_out_or_run_as_told(run):
    tag = "007"  # which Snakemake would read as a number
    with pytest.raises(InputError, match="Take it out of `compare_tags`") as caught:
        compared(run, compare_tags=["", tag])
    assert compared(run, compare_tags=[""]) == ["genes.again", "genes"]
    run("answer", *read_flags(str(caught.value)), "seed=6", compare_tags=["", tag])
    assert compared(run, compare_tags=["", tag]) == ["genes.again", "genes", f"genes.{tag}"]


CODE = "code has changed"
# A file of the untagged run, a change to it, and the reason that is then given.
CHANGES = [
    ("targets.tsv", "fact", "edited", "targets.tsv was edited"),
    ("../screen.h5ad", "fact", "other", "screen.h5ad has changed since"),
    ("made_from/summarise.json", f'"{VERSION}"', '"0.3.0"', "robid 0.3.0 made"),
    ("made_from/summarise.json", '"jinja2": "', '"jinja2": "0', "another version of jinja2"),
    ("made_from/summarise.json", '"analyses_code": "', '"analyses_code": "0', CODE),
    ("made_from/gather_panel.json", '"code": "', '"code": "0', CODE),
    ("made_from/fit_methods.1of1.built-in.json", 's_code": "', 's_code": "0', CODE),
    ("made_from/fit_methods.1of1.own-mine.json", 's_code": "', 's_code": "0', CODE),
    ("made_from/split_shifts.1of1.json", '"sha256": "', '"sha256": "0', "did not finish"),
]


def refuse_after(run, file, old, new, reason):
    """Change a file of the untagged run, and return the refusal that gives this reason."""
    file = run.folder / "results" / STUDY / file
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"names the untagged run, but .*{reason}") as caught:
        compared(run)
    return str(caught.value)


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: f"{change[0]}: {change[3]}")
def test_an_outdated_tag_is_refused_with_the_reason(change, run):
    refuse_after(run, *change)


@pytest.mark.parametrize(
    "change", {change[3]: change for change in CHANGES}.values(), ids=lambda change: change[3]
)
def test_an_outdated_tag_is_accepted_once_it_is_run_as_told(change, run):
    """It takes one change for each reason."""
    run("answer", *read_flags(refuse_after(run, *change)), "seed=0")
    assert compared(run) == ["genes.again", "genes"]


def test_a_tag_keeps_its_own_genes_and_method_and_needs_no_working_files(run, stubs):
    shutil.rmtree(f"results/{STUDY}/work")
    stubs.at(run.folder, START | {"genes": 6, "helper": 0.2})
    assert compared(run) == ["genes.again", "genes"]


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
    with pytest.raises(InputError, match=r"screen\.h5ad has changed"):
        compared(run)


def test_a_named_tag_has_this_runs_labels_and_is_refused_once_its_screen_changes(tmp_path):
    run = RealStages(tmp_path).at(tmp_path, START)
    run("answer", method_labels={"ols": "Ours", "mine": "Draft"})
    again = RESEEDED | {"method_labels": {"rob_id": "Ours"}}
    run(COMPARISON, **again)
    assert set(read_tsv(run.folder / COMPARISON).settings) == {"seed=0", "seed=5"}
    table = (run.folder / "results/comparison/errors.tex").read_text()
    assert [name in table for name in ("{OLS}", "{Ours}", "Draft")] == [True, True, False]

    run.config["datasets"] = {"cells": {"rename": {"HIDDEN": "UNMEASURED"}}}
    output = run(COMPARISON, succeeds=False, **again)
    assert "screen.h5ad has changed since" in output
    assert "Leave the settings under `datasets` as they are in this run" in output
    assert not (run.folder / COMPARISON).exists()
    assert marked(run) == ["genes"]
    assert "Run this panel again" in (run.folder / f"results/{STUDY}/OUTDATED.txt").read_text()
    run("answer", *read_flags(output), "seed=0", **RESEEDED)
    assert marked(run) == []
    run(COMPARISON, "--config", 'compare_tags=[""]', **again | {"compare_tags": []})
    assert set(read_tsv(run.folder / COMPARISON).panel) == {"genes", "genes.again"}


def test_the_same_cells_in_two_datasets_are_one_screen(tmp_path):
    small_table().to_csv(tmp_path / "a.csv", index=False)
    save(small_screen(), tmp_path / "b.h5ad")
    output = Run(tmp_path, QUICK)(COMPARISON, dataset=["a.csv", "b.h5ad"], panel="perturbed")
    assert "are pooled as one screen" in " ".join(output.split())
    assert read_tsv(tmp_path / "results/comparison/ratios.tsv").n_screens.max() == 1


def test_other_values_under_the_same_labels_retire_a_panels_results(tmp_path):
    run = RealStages(tmp_path).at(tmp_path, START)
    run("answer")
    cells = small_table()
    cells.assign(ACTB=cells.ACTB[::-1].to_numpy()).to_csv(run.folder / "cells.csv", index=False)
    run(f"results/{STUDY}/work/cells.npz")
    assert not [*run.folder.glob(f"results/{STUDY}/[!.]*.*")]
