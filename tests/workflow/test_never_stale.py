"""When a run exits 0, all that it was asked for exists and equals the result of a clean run."""

import os
import py_compile
import re
import shutil
import subprocess
import time

import pytest

from robid import Results
from robid.files.writing import read_json, write_text
from robid.wiring.hashes import ABSENT
from robid.wiring.job import find_library_versions
from tests.workflow.runs import jobs
from tests.workflow.walk import START, STUDY, RealStages, StubStages, walk

pytestmark = pytest.mark.slow

RESEEDED = START | {"seed": 5}
AFTER_A_FIT = ["summarise", "copy_side_tables", "write_report"]


def test_the_random_walk(stubs, tmp_path, steps=40):
    """See walk.py for a longer one, and for one on the real stages."""
    assert len(list(walk(stubs, tmp_path, steps, seed=steps))) == steps


def test_a_real_job_that_is_killed(tmp_path):
    real = RealStages(tmp_path)
    run = real.at(real.clean(START).copy(tmp_path / "run").folder, RESEEDED)
    assert real.harm(run, "fit_methods", "kill") != 0
    run()
    real.check(run, RESEEDED)
    assert run.tables(STUDY) != real.clean(START).tables(STUDY)


@pytest.mark.parametrize(("stage", "how"), [("fit_methods", "kill"), ("summarise", "interrupt")])
def test_going_back_after_a_job_was_stopped(stage, how, stubs, stubbed):
    assert stubs.harm(stubs.at(stubbed.folder, RESEEDED), stage, how) != 0
    stubbed()
    stubs.check(stubbed, START)


def test_a_power_cut_between_two_outputs(stubs, stubbed):
    reseeded = stubs.at(stubbed.folder, RESEEDED)
    assert stubs.harm(reseeded, "summarise", "cut") != 0
    assert "cannot be locked" in reseeded(succeeds=False)
    assert "fact" not in reseeded("--unlock")
    assert ".edited" not in reseeded()  # what the job had written by then is no edit
    stubs.check(reseeded, RESEEDED)


def test_broken_data_are_refused_every_time(stubs, stubbed):
    for _ in range(2):
        output = stubs.at(stubbed.folder, START | {"data": None})(succeeds=False)
        assert output.endswith("\nError: Cannot use cells.csv\n")
        assert output.count("Error") == 1


def test_a_copy_is_current_and_gives_the_answer_again(stubbed):
    before, output = stubbed.snapshot(), stubbed()
    assert "Nothing to be done" in output
    assert output.endswith((stubbed.folder / f"results/{STUDY}/headline.txt").read_text())
    written = [file.name for file, time in stubbed.snapshot().items() if before.get(file) != time]
    assert written == [".origins.json"]  # it notes where the input files now lie
    assert stubbed("--rulegraph").rstrip().endswith("}")


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"seed": 5}, "settings.seed changed"), ({"data": 1}, "cells.csv is missing, changed")],
    ids=["setting", "data"],
)
def test_a_dry_run_gives_reasons_and_does_nothing(change, reason, stubs, stubbed):
    changed, before = stubs.at(stubbed.folder, START | change), stubbed.snapshot()
    planned = changed("--dry-run", "--rerun-triggers", "mtime")
    assert f"is outdated: {reason}" in planned
    assert "summarise" in jobs(planned)
    assert stubbed.snapshot() == before


def test_an_edited_table_and_damaged_records_are_made_again(stubs, stubbed):
    (stubbed.folder / f"results/{STUDY}/rankings.tsv").write_text("edited")
    assert stubbed.remade() == ["copy_side_tables", "summarise", "write_report"]
    for damage in ("", "[1]", '{"recipe": 3, "inputs": {}, "outputs": {}}'):
        [record] = stubbed.folder.glob("resources/receipts/*/*.json")
        for file in (record, stubbed.folder / f"results/{STUDY}/made_from/summarise.json"):
            file.write_text(damage)
        assert {"verify_file", "summarise"} <= set(jobs(stubbed("--dry-run")))


def test_touch_prints_no_old_answer_and_leaves_it_outdated(stubs, stubbed):
    reseeded = stubs.at(stubbed.folder, RESEEDED)
    assert "fact" not in reseeded("--touch")
    assert "fact seed=5" in reseeded()


def test_an_outdated_result_that_is_dated_in_the_future_is_not_kept_in_silence(stubs, stubbed):
    for file in stubbed.folder.glob("results/**/*"):
        os.utime(file, (time.time() + 3600,) * 2)
    reseeded = stubs.at(stubbed.folder, RESEEDED)
    advice = re.search("dated in the future.* with `(.*)`", reseeded(succeeds=False))[1]
    subprocess.run(advice, shell=True, check=True, cwd=stubbed.folder.parent)
    reseeded()
    stubs.check(reseeded, RESEEDED)


@pytest.mark.parametrize("flags", [["--forceall"], ["-R", "fit_methods"]], ids=" ".join)
def test_forcing_refits_a_method_that_reads_a_data_file(flags, stubs, stubbed):
    (stubbed.folder / "mine.py").write_text("def fit(_):\n    return [open('prior.txt').read()]")
    for value, more in (("1", []), ("2", flags)):
        (stubbed.folder / "prior.txt").write_text(value)
        stubbed(*more)
        stubs.check(stubbed, START | {"helper": value})


def test_any_change_to_a_file_that_a_method_loaded_refits_that_method_alone(stubbed):
    files = {
        "models.py": ("from math import floor as model", "from math import ceil as model"),
        "lib/helper.py": ("a = 1\nb = 2\nb = a", "b = a = 1\na = 1\nb = 2"),
        "far/spec.py": ("x = 1", "x = 2"),
        "far/late.py": ("x = 1", "x = 1  # a comment"),
    }
    for name, (text, _) in files.items():
        write_text(stubbed.folder / name, text)
    py_compile.compile(stubbed.folder / "models.py")  # so that importing it does not open it
    write_text(
        stubbed.folder / "mine.py",
        "import importlib.util, sys\n"
        "sys.path += ['.', 'lib', 'far']\n"
        "import helper, models\n"
        "spec = importlib.util.spec_from_file_location('any', 'far/spec.py')\n"
        "spec.loader.exec_module(importlib.util.module_from_spec(spec))\n"
        "def fit(_):\n    return [importlib.import_module('late').x]\n",
    )
    stubbed()
    record = read_json(stubbed.folder / f"results/{STUDY}/made_from/fit_methods.1of1.own-mine.json")
    assert {name for name, state in record["loaded"].items() if state != ABSENT} == {
        "mine.py",
        *files,
    }
    assert record["libraries"] == find_library_versions()
    for name, (text, edited) in files.items():
        write_text(stubbed.folder / name, edited)
        planned = stubbed("--dry-run")
        assert jobs(planned) == sorted(["fit_methods", *AFTER_A_FIT])
        assert f"own-mine is outdated: {name} changed" in planned
        write_text(stubbed.folder / name, text)


def test_a_helper_that_was_looked_for_in_vain_refits_once_it_is_there(stubs, stubbed):
    (stubbed.folder / "mine.py").write_text(
        "import sys\nsys.path.append('lib')\n"
        "try:\n    from prior import COEF\nexcept ImportError:\n    COEF = 0\n"
        "def fit(_):\n    return [COEF]\n"
    )
    stubbed()
    write_text(stubbed.folder / "lib/prior.py", "COEF = 7")
    stubbed()
    stubs.check(stubbed, START | {"helper": 7})


def test_pointing_the_link_to_a_methods_folder_elsewhere_refits_it(stubs, stubbed):
    for version in (1, 2):
        write_text(stubbed.folder / f"v{version}/coef.py", f"COEF = {version}")
        write_text(
            stubbed.folder / f"v{version}/mine.py",
            "import os, sys\nsys.path.append(os.path.dirname(os.path.realpath(__file__)))\n"
            "from coef import COEF\ndef fit(_):\n    return [COEF]\n",
        )
        (link := stubbed.folder / "link").unlink(missing_ok=True)
        link.symlink_to(f"v{version}")
        stubbed(methods=["link/mine.py", "ols", "rob_id"])
        stubs.check(stubbed, START | {"helper": version})


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (("rule split_shifts:", "rule split:"), "split_shifts is not defined"),
        (('"shift_alpha"', 'alpha=lambda _: config["alhpa"]'), "KeyError in"),
        (("cells=rules", "lambda w: w.pannel, cells=rules"), "AttributeError in"),
        (("cells=rules", '"prior.tsv", cells=rules'), "needs prior.tsv, and no rule makes"),
    ],
    ids=["renamed", "setting", "input function", "lacking input"],
)
def test_an_error_in_a_rule_whose_outputs_exist_ends_the_run(slip, message, stubbed, tmp_path):
    stubbed.home = StubStages(tmp_path).home
    rule = stubbed.home / "workflow/rules/split.smk"
    rule.write_text(rule.read_text().replace(*slip))
    assert message in stubbed(succeeds=False, overlap_threshold=0.5)


def test_the_report_and_the_comparison_read_only_their_inputs(tmp_path):
    """With copies of another screen's tables in a panel's folder, as `Results.write` once left."""
    run = RealStages(tmp_path).clean(START)
    run(tag="again")
    run(compare_tags=["again"])
    folder = run.folder / "results" / STUDY
    pages = [folder / "report.html", run.folder / "results/comparison/report.html"]
    before = [page.read_text() for page in pages]
    shutil.copy(folder.parent / "labels.tsv", folder / "labels.tsv")
    write_text(folder / "inputs.tsv", "file\tbytes\tsha256\nold.csv\t1\t0ld\n")
    write_text(folder / "checks.tsv", "check\tlevel\tmessage\ndepth\twarning\tOld doubt.\n")
    run("-R", "write_report", "compare_studies", compare_tags=["again"])
    assert [page.read_text() for page in pages] == before
    assert Results.read(folder).inputs.file[0] == "cells.csv"


@pytest.mark.parametrize("has_record", [True, pytest.param(False, id="killed")])
def test_no_old_table_stays_beside_a_new_screen(has_record, stubs, stubbed):
    folder = stubbed.folder / "results/cells"
    assert (folder / "checks.tsv").exists()
    if not has_record:
        (folder / "made_from/tabulate_screen.json").unlink()
    stubs.at(stubbed.folder, START | {"data": 1})("results/cells/screen.h5ad")
    assert list(folder.glob("*.tsv*")) == []


def test_deleting_the_source_reruns_nothing(stubbed):
    stubbed(panel="perturbed")
    (stubbed.folder / "cells.csv").unlink()
    output = stubbed(panel="perturbed")
    assert "Nothing to be done" in output
    assert "cells.csv is gone" in output


def test_answer_makes_only_the_main_tables_and_a_full_run_repeats_nothing(stubs, tmp_path):
    config = {"coverage": {"repeats": 2}}
    stubs.at(tmp_path, START)(**config)
    run = stubs.at(tmp_path, START | {"seed": 5})
    assert "summarise" in run.remade("answer", **config)
    names = {file.name for file in (tmp_path / "results" / STUDY).rglob("*.*")}
    assert "rankings.tsv" in names
    assert not {"report.html", "summary.png"} & names
    assert not (tmp_path / "results" / STUDY / "coverage.tsv").exists()
    rest = [
        "copy_side_tables",
        "fit_methods.side.own-mine",
        "rank_side_studies.side",
        "write_report",
    ]
    assert run.remade(**config) == rest
    stubs.check(run, START | {"seed": 5})
