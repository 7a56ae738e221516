"""Two settings of one panel stand side by side, for as long as their screen is the current one."""

from dataclasses import replace

import pandas as pd
import pytest

from robid import Results
from robid.report.comparison import compare
from robid.tables import read_tsv
from robid.wiring.plan import Invocation, Plan
from tests.workflow.runs import Run, jobs
from tests.workflow.walk import START, STUDY, lay_out

pytestmark = pytest.mark.xdist_group("stale")

LINEAR = {"tag": "linear", "scale": "linear"}
TAGGED, COMPARISON = f"{STUDY}.linear", "results/comparison/rankings.tsv"


@pytest.fixture(scope="module")
def both(clean, tmp_path_factory):
    """A run without a tag and then one with a tag, and what the second printed."""
    run = clean[START].copy(tmp_path_factory.mktemp("tags") / "run")
    run = Run(run.folder, run.config | LINEAR)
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


def test_a_tag_leaves_the_other_run_as_it_was(both, clean):
    run, output = both
    clean.check(run, START)
    assert run.tables(TAGGED)["rankings.tsv"] != run.tables(STUDY)["rankings.tsv"]
    assert marked(run) == []
    assert "scale=linear" in output
    assert output.endswith(f"Report: results/{TAGGED}/report.html\n\nComparison: {COMPARISON}\n")
    assert jobs(run("--dry-run", tag=None, scale="log1p")) == []


def test_the_comparison_names_the_settings_that_differ(run):
    table = read_tsv(COMPARISON).fillna({"tag": ""})
    assert set(zip(table.panel, table.tag, table.settings, strict=True)) == {
        ("genes", "", "scale=log1p"),
        ("genes.linear", "linear", "scale=linear"),
    }
    own = read_tsv(f"results/{TAGGED}/rankings.tsv").mse
    assert list(table.query("tag == 'linear'").mse.dropna()) == list(own.dropna())


def test_the_comparison_names_a_panel_that_was_edited_between_two_tags(run):
    first, second = (Results.read(f"results/{study}") for study in (STUDY, TAGGED))
    edited = second.about.source["panel"] | {"targets": ["RPL5"]}
    second = Results(
        replace(second.about, source=second.about.source | {"panel": edited}), second.files
    )
    settings = compare([first, second]).groupby("tag").settings.first()
    assert "panel.targets=[RPL5]" in settings["linear"]
    assert "panel.targets=[RPL5]" not in settings[""]


def test_only_whole_runs_of_the_same_panel_are_compared(run):
    assert compared(run, tag="third") == ["genes", "genes.linear", "genes.third"]
    assert compared(run, panel="perturbed") == ["perturbed.linear"]
    (run.folder / f"results/{STUDY}/rankings.tsv").write_text("edited")
    assert compared(run) == ["genes.linear"]


def test_a_new_screen_removes_the_comparison_and_marks_every_tag(run):
    before = run.tables(STUDY)
    lay_out(run.folder, START | {"data": 1})("results/cells/screen.h5ad")
    assert not (run.folder / "results/comparison").exists()
    assert marked(run) == ["genes", "genes.linear"]
    assert run.tables(STUDY) == before
    (run.folder / f"results/{STUDY}/OUTDATED.txt").unlink()  # the record decides, not the marker
    assert compared(run) == ["genes.linear"]


def test_new_values_alone_retire_a_panels_results_with_its_first_job(run):
    cells = pd.read_csv("cells.csv")
    cells.assign(ACTB=cells.ACTB[::-1].to_numpy()).to_csv("cells.csv", index=False)
    run(f"results/{TAGGED}/work/cells.h5")
    assert marked(run) == ["genes"]
    assert not [*run.folder.glob(f"results/{TAGGED}/*.*")]


def test_the_run_that_changes_the_screen_drops_the_other_tag_and_its_own_leftovers(run):
    tagged = run.folder / "results" / TAGGED
    assert list(tagged.glob("figures/*"))
    lay_out(run.folder, START | {"data": 1})(COMPARISON, **LINEAR)
    assert set(read_tsv(COMPARISON).panel) == {"genes.linear"}
    assert marked(run) == ["genes"]
    assert not [*tagged.glob("figures/*"), *tagged.glob("*.html")]
