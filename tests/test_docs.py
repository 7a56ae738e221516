"""The manual's example runs, and its links lead somewhere."""

import re
import sys
import types

import anndata
import numpy as np
import pytest

import robid
from robid import analyses
from robid.methods import registry
from tests.screens.files import processed, small_table
from tests.support import DATA, ROOT, needs_data
from tests.workflow.runs import QUICK, Run
from tests.workflow.walk import START, STUDY, StubStages, lay_out

PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_library_example():
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/theory.md").read_text(), re.DOTALL)[1]
    found = {}
    exec(code, found)
    model, truth = found["model"], found["truth"]
    assert (model.span_.shape, model.abstains_) == ((3, 1), True)
    lower, upper = model.risk_interval_
    assert lower < truth.robust_risk(model.coef_, model.shift_bound_) < upper


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        target = page.parent / file
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub("[`,?']", "", text.lower()).replace(" ", "-") for text in headings
            ]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_tutorial_runs_offline_and_gives_its_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {}
    for block in python_blocks("tutorial.md")[:-1]:
        exec(block, found)
    page = (ROOT / "docs/tutorial.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \|.*\| ([\d.]+) \| ([\d.]+) \|$", page, re.MULTILINE)
    assert [row[0] for row in rows] == found["methods"]
    for method, *printed in rows:
        errors = found["errors"].loc[method, ["identifiable", "non_identifiable"]]
        assert [f"{error:.2f}" for error in errors] == printed
    assert "bayes" in set(found["again"].rankings.method)
    assert (tmp_path / "summary.pdf").stat().st_size > 1000


@pytest.mark.slow
@needs_data
def test_the_tutorials_real_cells(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    processed(DATA / "rpe1_drig10.csv", tmp_path / "results/rpe1_small")
    no_side_studies = dict.fromkeys(["coverage", "sensitivity", "planted"])
    found = {"ad": anndata, "robid": robid, "no_side_studies": no_side_studies}
    exec(python_blocks("tutorial.md")[-1], found)
    errors = found["real"].rankings.query("kind == 'predictor'").set_index(["regime", "method"]).mse
    seen, unseen = errors["identifiable"], errors["non_identifiable"]
    assert seen.anchor < seen.rob_id < unseen.rob_id < unseen.anchor / 2
    assert (tmp_path / "curves.pdf").stat().st_size > 1000


@needs_data
def test_choosing_gamma_and_c_ker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    processed(DATA / "rpe1_drig10.csv", tmp_path / "results/rpe1_small")
    found = {}
    exec(python_blocks("theory.md")[1], found)
    calibration, tuned = found["calibration"], found["tuned"]
    assert len(calibration.errors) == 50
    assert tuned.minimax_risk_ == pytest.approx(calibration.minimax_risk)
    assert calibration.minimax_risk < calibration.bound * (1 + 1e-9) < 1
    assert found["model"].minimax_risk_ == pytest.approx(50, abs=1)


def test_the_contributors_method_needs_its_file_and_its_entry(monkeypatch):
    code, entry = python_blocks("contributing.md")[:2]
    module = types.ModuleType("robid.methods.shrunk")
    module.__package__ = "robid.methods"
    exec(code, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(registry.METHODS, *eval(f"{{{entry}}}", dict(vars(registry))).popitem())
    settings = QUICK | {"methods": ["ols", "shrunk"], "method_settings": {}}
    fits = robid.run_study(small_table(), panel="perturbed", **settings).coefficients
    ols, shrunk = (np.stack(fits.coef[fits.method == name]) for name in settings["methods"])
    np.testing.assert_allclose(shrunk, ols / 2)


def test_the_contributors_analysis_needs_one_more_line(monkeypatch):
    module = types.ModuleType("robid.analyses.sizes")
    module.__package__ = "robid.analyses"
    for block in python_blocks("contributing.md")[2:]:
        exec(block, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(analyses, "ANALYSES", (*analyses.ANALYSES, "sizes"))
    results = robid.run_study(small_table(), panel="perturbed", **QUICK)
    assert (len(results.sizes), set(results.sizes.n_cells)) == (6 * 6, {45})
    assert len(module.section(results).grids[0].rows) == 6 * 6


@pytest.mark.slow
def test_the_manuals_rule_is_added_from_the_rule_files_alone(tmp_path):
    own_settings, rule, script, target = python_blocks("workflow.md")
    home = StubStages(tmp_path).home
    (home / "workflow/rules/mine.smk").write_text(rule)
    (home / "workflow/scripts/list_hard_targets.py").write_text(script)
    snakefile = (home / "workflow/Snakefile").read_text()
    snakefile = (
        re.sub("^OWN_SETTINGS = .*", own_settings, snakefile, flags=re.M) + f"        {target}"
    )
    (home / "workflow/Snakefile").write_text(
        snakefile.replace("\n\nrule all:", 'include: "rules/mine.smk"\nrule all:')
    )
    with (home / "workflow/scripts/summarise.py").open("a") as stub:
        stub.write("def main(job):\n    for file in job.output_files:\n")
        stub.write("        write_text(file, 'mse\\n0.05\\n0.15\\n0.25\\n')\n")
    run = lay_out(Run(tmp_path / "run", home=home), START, "0")
    run()
    table = run.folder / "results" / STUDY / "hard_targets.tsv"
    assert table.read_text() == "mse\n0.15\n0.25\n"
    assert run.remade("--rerun-triggers", "mtime", worst_error=0.2) == ["list_hard_targets"]
    assert table.read_text() == "mse\n0.25\n"


def test_the_manual_names_and_draws_every_rule():
    rules = {script.stem for script in ROOT.glob("workflow/scripts/*.py")} - {"run_job"}
    for page in ("workflow.md", "figures/rules.svg"):
        text = (ROOT / "docs" / page).read_text()
        assert {rule for rule in rules if rule not in text} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`(\w+(?:/\w+)+\.(?:py|smk))`", page.read_text())
    invented = {"workflow/rules/mine.smk", "workflow/scripts/list_hard_targets.py"}
    invented.add("methods/shrunk.py")
    homes = (ROOT, ROOT / "src", ROOT / "workflow")
    assert {name for name in named if not any((h / name).exists() for h in homes)} <= invented


def test_the_reference_has_every_public_name():
    listed = set(
        re.findall(
            r"^::: (.*)", (ROOT / "docs/api.md").read_text().replace(".minimax.", "."), re.MULTILINE
        )
    )
    modules = (robid, robid.methods, robid.theory)
    public = {f"{module.__name__}.{name}" for module in modules for name in module.__all__}
    assert listed == public - {"robid.methods", "robid.theory"}


@needs_data
def test_the_models_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    processed(DATA / "rpe1_drig10.csv", tmp_path / "results/rpe1_small")
    found = {}
    for block in python_blocks("model.md"):
        exec(block, found)
    evaluation = found["evaluation"]
    assert (len(evaluation), evaluation.n_cells.sum()) == (10, len(found["predictions"]))
    assert evaluation.mse.mean() < evaluation.control_mean_mse.mean()
