"""The default configuration against a small stand-in on loopback, and what reruns after it."""

import hashlib
import os
import pstats
from contextlib import ExitStack, contextmanager

import pandas as pd
import pytest

from robid.tables import read_tsv
from tests.benchmarks.standin import SHEET, write_standin
from tests.server import serve
from tests.workflow.runs import QUICK, Run, copy_project, jobs, printed
from tests.workflow.walk import START

pytestmark = pytest.mark.xdist_group("reruns")

REPORT = ["write_report"]
TABLES = ["summarise", "copy_side_tables", *REPORT]
SIDE = ["rank_side_studies"]
FITS = ["fit_methods", *TABLES]
PANEL = ["gather_panel", "choose_predictors", "list_tasks", "split_shifts", *FITS, *SIDE]
SCREEN = ["preprocess_screen", "tabulate_screen"]
GENES = ["G0", "G1", "G2", "G3", "G4"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    table = {
        "genetic perturbation": [f"{i}_G{i}_P1_ENSG{i:011d}" for i in range(9)]
        + ["9" + "_non-targeting" * 3],
        "Number of DEGs (anderson-darling)": [99] * 8 + [3, 0],
        "mean UMI count": 14000,
        "target expression": [80] * 9 + [None],
        "percent knockdown": -0.9,
        "fold knockdown": 0.1,
        "number of cells (filtered)": 200,
    }
    pd.DataFrame(table).to_excel(folder / "s2.xlsx", sheet_name=SHEET, index=False)
    write_standin(folder / "k562.h5ad", folder / "s2.xlsx", cells=6000, genes=40)
    with serve({"k562": folder / "k562.h5ad", "s2": folder / "s2.xlsx"}, ["cut"]) as server:
        yield server


def served(server, mirror=""):
    """The k562 entry with only its URLs and hashes overridden."""

    def file(name):
        sha256 = hashlib.sha256(server.files[name].read_bytes()).hexdigest()
        return {"urls": [f"{server.url}{mirror}/{name}"], "sha256": sha256}

    return file("k562") | {"strong_perturbations": file("s2")}


@pytest.fixture(scope="module")
def run(server, tmp_path_factory):
    """A finished run, from a copy of the project whose code a test may edit."""
    home = copy_project(tmp_path_factory.mktemp("a project"))
    run = Run(tmp_path_factory.mktemp("run"), QUICK | {"datasets": {"k562": served(server)}}, home)
    assert jobs(run("--dry-run")) == sorted(["download_file"] * 2 + [*SCREEN, *PANEL])
    run()
    return run


@contextmanager
def edited(path, addition):
    before, stat = path.read_text(), path.stat()
    path.write_text(f"{before}\n{addition}\n")
    try:
        yield
    finally:
        path.write_text(before)
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def test_the_default_dataset_and_panel_run_to_the_report(run):
    results = run.folder / "results/k562"
    assert list(read_tsv(results / "always_active/tasks.tsv").symbol) == [f"G{i}" for i in range(8)]
    assert read_tsv(results / "preprocessing.tsv").perturbations_removed.sum() == 1


def test_with_nothing_to_do_the_warnings_are_shown_again(run):
    output = run()
    assert "Nothing to be done" in output
    assert "Warning: These differ from the known figures" in output
    assert output.endswith("Report: results/k562/always_active/report.html\n")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"panels": {"unused": {"genes": GENES}}, "download": {"attempts": 9}}, []),
        ({"panel": ["always_active", "most_expressed_6"]}, [*PANEL, "compare_studies"]),
        ({"method_settings": {"rob_id": {"gamma": 7}}}, FITS),
        ({"overlap_threshold": 0.8}, ["split_shifts", *TABLES, *SIDE]),
        ({"bound_level": 0.8}, [*TABLES, *SIDE]),
        ({"seed": 1}, ["list_tasks", "split_shifts", *FITS, *SIDE]),
        ({"selection": "oracle"}, TABLES),
        ({"selection": "training"}, FITS),
        ({"method_labels": {"rob_id": "Ours"}}, TABLES),
        ({"coverage": {"repeats": 2}}, [*SIDE, *TABLES]),
        ({"figures": {"dpi": 50, "pdf": False}}, REPORT),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_a_changed_setting(change, expected, run):
    assert jobs(run("--dry-run", **change)) == sorted(expected)


def test_a_preprocessing_setting_reruns_all_but_the_download(run, server):
    changed = {"k562": served(server) | {"min_cells": 50}}
    assert jobs(run("--dry-run", datasets=changed)) == sorted([*SCREEN, *PANEL])


def test_other_expected_figures_rerun_only_the_tables_and_the_report(run, server):
    changed = {"k562": served(server) | {"expected": {"controls": 1}}}
    assert jobs(run("--dry-run", datasets=changed)) == sorted(["tabulate_screen", *TABLES])


@pytest.mark.parametrize(
    ("file", "function", "expected"),
    [
        ("theory/saddle.py", "minimax_coef", FITS),
        ("study/split.py", "classify_shifts", ["split_shifts", *TABLES, *SIDE]),
        ("../workflow/scripts/summarise.py", "main", TABLES),
        ("analyses/curves.py", "measure", TABLES),
        ("analyses/curves.py", "tabulate", TABLES),
        ("analyses/curves.py", "draw_curves", REPORT),
        ("report/page.html.j2", "", REPORT),
        ("../resources/symbols/rpe1.tsv", "", [*SCREEN, *PANEL]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_edited_code(file, function, expected, run):
    with edited(run.home / "src" / file, f"{function} = {function}"):
        assert jobs(run("--dry-run")) == sorted(expected)


def test_comments_docstrings_and_code_that_made_no_result_rerun_nothing(run):
    files = [f for end in ("py", "smk") for f in run.home.rglob(f"*.{end}")]
    with ExitStack() as stack:
        for file, function in [
            ("screens/download/transfer.py", "verify_or_download"),
            ("methods/drig.py", "fit"),
        ]:
            stack.enter_context(edited(run.home / "src" / file, f"{function} = {function}"))
        for file in [*files, run.home / "config/config.yaml"]:
            stack.enter_context(edited(file, '"""Text."""' * (file.suffix == ".py") + "# Text."))
        assert jobs(run("--dry-run")) == []


def test_the_split_needs_no_fit(run):
    shifts = "results/k562/always_active/work/shifts/1of1.npz"
    assert jobs(run(shifts, "--dry-run", seed=1)) == ["list_tasks", "split_shifts"]


def test_a_verified_file_is_never_fetched_again(run, server):
    requests, raw = len(server.requests), next((run.folder / "resources").glob("*.h5ad"))
    assert run.remade(datasets={"k562": served(server, "/mirror")}) == []
    raw.touch()
    assert run.remade("download", "--forceall") == run.remade() == []
    assert len(server.requests) == requests


@pytest.mark.parametrize("how", ["touched", "forced"])
def test_checking_a_file_again_hides_no_changed_setting(how, run):
    raw = next((run.folder / "resources").glob("*.h5ad"))
    before = raw.stat()
    if how == "touched":
        raw.touch()
    forced = ["-R", "download_file"] if how == "forced" else []
    planned = jobs(run("answer", "--dry-run", *forced, repeats=3))
    os.utime(raw, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert {"download_file", "fit_methods", "summarise"} <= set(planned)


@pytest.mark.slow
def test_a_series_of_edits_ends_in_the_tables_of_a_clean_run(run, server, tmp_path):
    raw, panel = next((run.folder / "resources").glob("*.h5ad")), run.folder / "mine.txt"
    table, cells = "results/k562/mine/rankings.tsv", "results/k562/mine/work/cells.npz"

    panel.write_text("\n".join(GENES))
    away = raw.rename(tmp_path / raw.name)  # a panel of perturbed genes does not need it
    assert run.remade(cells, panel="mine.txt") == ["gather_panel"]
    assert run.remade() == []
    away.rename(raw)

    panel.write_text("\n".join(["# the same genes", *GENES]))
    assert jobs(run(cells, "--dry-run", panel="mine.txt")) == []
    panel.write_text("\n".join([*GENES, "FILL39"]))  # measured, but not in screen.h5ad
    fits = "results/k562/mine/work/fits/1of1/built-in.npz"
    assert "gather_panel" in run.remade(fits, panel="mine.txt")
    final = {
        "panel": str(panel),
        "methods": ["ols", "rob_id", "drig"],
        "method_settings": {"rob_id": {"gamma": 0.1}},
        "overlap_threshold": 0.7,
    }
    assert "choose_predictors.1of1" not in run.remade(table, **final)

    clean = Run(tmp_path / "clean", run.config | final)
    clean(table)
    assert b"FILL39" in clean.tables("k562/mine")["tasks.tsv"]
    assert run.tables("k562/mine") == clean.tables("k562/mine")


@pytest.mark.slow
def test_after_an_upgrade_the_stored_screen_stands_in_for_its_source(run, server, tmp_path):
    copy, requests = run.copy(tmp_path / "copy"), len(server.requests)
    next((copy.folder / "resources").glob("*.h5ad")).unlink()
    before, results = copy.tables("k562"), copy.folder / "results/k562"
    (results / "preprocessing.tsv").unlink()
    with edited(run.home / "src/screens/scan.py", "assert True"):
        output = copy()
    for text in (output, (results / "always_active/report.html").read_text()):
        assert "screen.h5ad is used" in text
        assert "another version of the code" in text
    assert copy.tables("k562") == before
    assert len(server.requests) == requests
    other_filter = {"k562": served(server) | {"min_cells": 50}}
    assert "download_file" in jobs(copy("--dry-run", datasets=other_filter))


def test_answer_ends_on_the_summary_and_says_what_it_has_not_checked(run):
    output = " ".join(run("answer").split())
    assert "Does the ranking change?" in output
    assert "Not checked yet: whether these findings hold" in output
    assert output.endswith("Tables: results/k562/always_active")


@pytest.mark.slow
def test_planning_takes_as_many_calls_for_each_further_study(stubs, tmp_path):
    def calls(studies):
        run = stubs.at(tmp_path, START)
        panels = [f"panel{number}.txt" for number in range(studies)]
        for panel in panels:
            (tmp_path / panel).write_text("RPL5")
        python, *arguments = run.command("--dry-run", panel=panels)
        printed([python, "-m", "cProfile", "-o", tmp_path / "profile", *arguments], run.home)
        return pstats.Stats(str(tmp_path / "profile")).total_calls

    calls(2)  # fingerprints are remembered from now on
    few, more, many = map(calls, (2, 10, 50))
    assert (many - more) / 40 < 1.15 * (more - few) / 8
