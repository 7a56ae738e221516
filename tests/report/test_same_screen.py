"""Studies of the same source file or the same cells are one screen, and no others are."""

import shutil
import zipfile
from dataclasses import replace

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import robid
from robid.report.comparison.screens import find_screens
from robid.screens.identity import tabulate_identity
from robid.screens.read.formats import from_anndata
from robid.screens.screen import Screen
from tests.report.tables import made
from tests.screens.files import GENES, processed, save, small_screen, small_table
from tests.study.studies import study
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("same screen")

METHODS = ["ols", "rob_id"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return save(small_screen(), tmp_path_factory.mktemp("source") / "cells.h5ad")


@pytest.fixture(scope="module")
def original(file):
    return study(file, METHODS)


@pytest.fixture(scope="module")
def other():
    """The same labels with the same numbers of cells, from another seed."""
    return study(small_screen(1), METHODS)


def pooled(board):
    return board.ratios.query("dataset == 'pooled'").reset_index(drop=True)


def test_a_second_name_changes_nothing_in_the_pool_and_is_named(file, original, other, tmp_path):
    copy = study(shutil.copy(file, tmp_path / "copy.h5ad"), METHODS)
    once, twice = robid.compare([original, other]), robid.compare([original, other, copy])
    pd.testing.assert_frame_equal(*(pooled(b).drop(columns="note") for b in (once, twice)))
    assert pooled(twice).n_screens.max() == 2
    screens = twice.ratios.groupby("dataset").screen.first().to_dict()
    assert screens == {"cells": "cells", "copy": "cells", "data": "data", "pooled": ""}
    twice.write(tmp_path / "out", dpi=30, pdf=False)
    for text in (str(twice), twice.to_latex(), (tmp_path / "out/report.html").read_text()):
        assert "cells/perturbed and copy/perturbed have the same source" in " ".join(text.split())
    assert "one screen" not in str(once)


def as_shuffled_logs_with_another_total(*_):
    counts = small_screen()
    logs = np.log1p(counts.X / counts.X.sum(1, keepdims=True) * 100)
    table = pd.DataFrame(logs.round(4), columns=GENES).assign(target=counts.obs.gene.to_numpy())
    return table.sample(frac=1, random_state=0).iloc[:, ::-1], {"label": "target"}


def as_csv(_, folder):
    small_table().to_csv(folder / "cells.csv", index=False)
    return folder / "cells.csv", {}


def as_filtered_screen(file, folder):
    assert len(processed(file, folder, knockdown_percentile=0, min_cells=1)) < len(small_screen())
    return folder / "screen.h5ad", {}


def as_sparse_without_a_perturbation(*_):
    cells = small_screen()
    cells = cells[cells.obs.gene != "HIDDEN"].copy()
    return ad.AnnData(sparse.csr_matrix(cells.X), cells.obs, cells.var), {}


FORMS = {
    "in memory": lambda *_: (small_screen(), {}),
    "loaded": lambda file, _: (robid.load_screen(file, min_cells=1), {}),
    "a subset of the file": lambda file, _: (file, {"subset": {"batch": [1, 2]}}),
    "a subset in memory": lambda *_: (small_screen(), {"subset": {"batch": [1, 2]}}),
    "its screen.h5ad after a filter": as_filtered_screen,
    "a table of rounded logs": as_csv,
    "shuffled logs with another total": as_shuffled_logs_with_another_total,
    "sparse without a perturbation": as_sparse_without_a_perturbation,
}


@pytest.mark.filterwarnings("ignore::robid.ScreenWarning")
@pytest.mark.parametrize("form", FORMS)
def test_the_same_cells_in_another_form_are_one_screen(form, file, original, other, tmp_path):
    data, settings = FORMS[form](file, tmp_path)
    again = study(data, METHODS, seed=1, **settings)
    assert pooled(robid.compare({"a": original, "b": other, "c": again})).n_screens.max() == 2


def test_screens_that_share_only_a_further_input_stay_two(original, other):
    inputs = "file\tbytes\tsha256\n{0}.h5ad\t1\t{0}\nstrong.xlsx\t1\tshared\n".format
    studies = [
        robid.Results(results.about, results.files | {"inputs.tsv": inputs(name).encode()})
        for name, results in (("a", original), ("b", other))
    ]
    assert find_screens(studies) == [0, 1]


def test_many_samples_of_one_population_stay_apart():
    """They have the same labels, sizes and true effects, and only four perturbed genes."""
    labels = np.repeat(["control", *GENES[:4]], 40)
    means = 3 - (labels[:, None] == np.array(GENES))
    studies = []
    for seed in range(20):
        cells = pd.DataFrame(np.random.default_rng(seed).normal(means, 0.3), columns=GENES)
        screen = robid.load_screen(cells.assign(perturbation=labels), min_cells=1)
        tables = {
            "identity": tabulate_identity(Screen.from_store(from_anndata(screen))),
            "labels": screen.uns["robid"]["history"]["labels"],
        }
        results = made(**tables)
        files = results.files | {"targets.tsv": f"mse\n{seed}\n".encode()}
        studies.append(robid.Results(results.about, files))
    assert find_screens(studies) == list(range(20))


def test_the_skewness_is_that_of_the_controls_shares(original):
    counts = small_screen()
    controls = counts.X[counts.obs.gene == "non-targeting"]
    expected = pd.Series(stats.skew(controls / controls.sum(1, keepdims=True)), GENES)
    found = original.identity.set_index("symbol").skewness
    np.testing.assert_allclose(found[GENES[:-1]], expected[:-1], atol=1e-4)


def stored_by(release, folder):
    with zipfile.ZipFile(ROOT / "tests/released" / release / "small_run.zip") as archive:
        archive.extractall(folder / release)
    return robid.Results.read(folder / release / "results/small/perturbed")


def test_earlier_releases_tell_by_the_files_hash_or_by_the_shifts(original, other, tmp_path):
    first, second = (stored_by(release, tmp_path) for release in ("257fcd5", "a70a46c"))
    assert "labels" not in first.tables
    assert second.inputs.sha256[0] == first.inputs.sha256[0]
    in_memory = study(small_screen(), METHODS)
    with pytest.warns(robid.ScreenWarning):
        board = robid.compare({"a": first, "b": other, "c": in_memory, "d": second})
    assert list(board.ratios.groupby("dataset").screen.first()[:4]) == ["a", "b", "a", "a"]


def test_a_folder_without_its_screens_tables_tells_by_its_name_or_its_errors(original, other):
    def alone(results, name):
        lacking = ("inputs.tsv", "labels.tsv", "identity.tsv")
        files = {file: text for file, text in results.files.items() if file not in lacking}
        return robid.Results(replace(results.about, dataset=name), files)

    assert find_screens([original, alone(original, "copy"), alone(other, "b")]) == [0, 0, 2]
    assert find_screens([original, alone(other, "cells")]) == [0, 0]
