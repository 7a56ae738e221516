"""Files that each differ from a clean screen in one way that users' files do."""

import runpy
from functools import cache

import numpy as np
import pandas as pd
import pytest

import robid
from robid.errors import InputError
from robid.screens.screen import Screen
from robid.screens.screen_tables import screen_tables
from robid.wiring.datasets import resolve_dataset
from robid.wiring.job import Job
from tests.support import DATA, ROOT, assert_same_table, needs_data

pytestmark = [needs_data, pytest.mark.filterwarnings("ignore::robid.errors.ScreenWarning")]

CASES, LAYOUTS = DATA / "cases", DATA / "layout_cases"
FILES = list(pd.read_csv(CASES / "cases.tsv", sep="\t").file) if CASES.exists() else []
REFUSED = {"tenx_folder": "label", "transposed.csv": "(?i)transpose"}
# The check that must warn, the words that it must use, and whether the screen is still clean.
WARNED = {
    "controls_mixed.h5ad": ("labels", ["safe-harbor"], False),
    "controls_intergenic.h5ad": ("labels", ["INTERGENIC"], False),
    "old_symbols.h5ad": ("labels", ["AARS", "AARS1", "H2AFZ", "H2AZ1"], False),
    "raw_shuffled.h5ad": ("matrix", ["raw"], True),
    "log_unscaled.h5ad": ("depth", [], False),
    "two_cell_lines.h5ad": ("populations", ["cell_line", "subset"], False),
    "genes_shifted.h5ad": ("knockdown", [], False),
}
OWN_TEST = ("pairs_underscore.h5ad", "r_dots.csv", "mouse_table.csv", "repeated_target.h5ad")


@cache
def loaded(name):
    return robid.load_screen(CASES / name)


def checks(screen):
    return screen.uns["robid"]["history"]["checks"]


def perturbed(screen):
    return screen[:, screen.var["perturbed"]]


def assert_clean(screen):
    clean = loaded("clean.h5ad")
    assert list(screen.obs["perturbation"]) == list(clean.obs["perturbation"])
    assert list(perturbed(screen).var["symbol"]) == list(clean.var["symbol"])
    np.testing.assert_allclose(perturbed(screen).X, clean.X, atol=1e-4)


@pytest.mark.parametrize("name", sorted(set(FILES) - {*REFUSED, *WARNED, *OWN_TEST}))
def test_a_clean_case(name):
    assert_clean(loaded(name))
    assert name == "raw_more_cells.h5ad" or "warning" not in set(checks(loaded(name)).level)


@pytest.mark.parametrize("name", WARNED)
def test_a_doubtful_case(name):
    check, words, clean = WARNED[name]
    warned = checks(loaded(name)).query(f"check == '{check}' and level == 'warning'")
    said = " ".join(warned.message)
    assert said
    assert [word for word in words if word not in said] == []
    if clean:
        assert_clean(loaded(name))


@pytest.mark.parametrize("name", REFUSED)
def test_a_refused_case(name):
    with pytest.raises(InputError, match=REFUSED[name]):
        loaded(name)


def test_the_cases_with_results_of_their_own():
    clean = loaded("clean.h5ad")
    assert_clean(
        robid.load_screen(CASES / "old_symbols.h5ad", rename={"AARS": "AARS1", "H2AFZ": "H2AZ1"})
    )
    labels = loaded("pairs_underscore.h5ad").uns["robid"]["history"]["labels"].set_index("label")
    assert (len(labels), labels.genes["RPL5_RPS3"]) == (15, "RPL5,RPS3")
    for name in ("r_dots.csv", "mouse_table.csv"):
        np.testing.assert_allclose(perturbed(loaded(name)).X, clean.X, atol=1e-4)
    roles = loaded("controls_mixed.h5ad").uns["robid"]["history"]["labels"].set_index("label").role
    assert list(roles[["non-targeting", "non-targeting_00012"]]) == ["control"] * 2
    repeated = loaded("repeated_target.h5ad")
    if "warning" not in set(checks(repeated).level):
        assert_clean(repeated)


@pytest.mark.parametrize(
    "name",
    [
        *("guides_as_genes", "guides_as_genes_ntc", "peaks_as_genes", "ambient_layers"),
        *("mixscape_signature", "control_flag"),
    ],
)
def test_a_clean_layout(name):
    screen = robid.load_screen(LAYOUTS / f"{name}.h5ad")
    assert_clean(screen)
    assert "warning" not in set(checks(screen).level)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("samples_as_modalities.h5mu", "Concatenate the samples"),
        ("cytokine_column.h5ad", "Several columns could hold.*`label: guide`"),
        ("token_lists.parquet", "values are in lists"),
    ],
)
def test_a_refused_layout(name, words):
    with pytest.raises(InputError, match=words):
        robid.load_screen(LAYOUTS / name)


def test_the_layouts_with_results_of_their_own():
    assert_clean(robid.load_screen(LAYOUTS / "cytokine_column.h5ad", label="guide"))
    assert "warning" not in set(checks(robid.load_screen(LAYOUTS / "sct_data.h5ad")).level)


def script(name):
    return runpy.run_path(str(ROOT / f"workflow/scripts/{name}.py"))["main"]


@pytest.mark.parametrize("name", sorted(set(FILES) - set(REFUSED)))
def test_the_workflows_stages_agree(name, tmp_path, monkeypatch):
    """They run in this process, since Snakemake would take minutes for so many files."""
    monkeypatch.chdir(tmp_path)
    dataset = resolve_dataset(str(CASES / name), {}, ROOT)
    file = dataset.files["source"]
    context = {"path": str(file.path), "file": file.settings.to_dict()}
    script("verify_file")(Job({}, {"input_record": "receipt"}, context=context))
    output, context = {"screen": "d/screen.h5ad"}, {"input_records": {"source": "receipt"}}
    script("preprocess_screen")(Job({}, output, settings=dataset.screen_settings, context=context))
    with Screen.open(tmp_path / "d/screen.h5ad") as screen:
        np.testing.assert_array_equal(
            screen.read_stored_values(list(screen.stored)), loaded(name).X
        )
        assert_same_table(screen_tables(screen, {})["checks"], checks(loaded(name)))
