"""Each further way out that a message offers for a screen's labels or values gives the screen.

Many messages offer several. test_remedies.py follows the first of most, and this file the others.
"""

import re
from pathlib import Path

import anndata as ad
import mudata
import numpy as np
import pandas as pd
import pytest

import robid
from robid.call import LibraryCall
from robid.errors import InputError
from robid.screens.source import open_source
from robid.settings.dataset import ReadOptions
from robid.settings.layers import load_config
from robid.wiring.datasets import resolve_dataset
from tests.screens.files import GENES, load_with_warnings, log_normalised, save
from tests.screens.remedies import assert_mended, find_keys, find_settings
from tests.screens.test_remedies import (
    CALLS,
    CLEAN,
    CONTROL,
    COUNTS,
    DEPTHS,
    GUIDES,
    HALF,
    LOGS,
    OPAQUE,
    SHUFFLED,
    TABLE,
    TARGETS,
    Z_SCORES,
    build,
    complain,
    shift,
)

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
WITH_NAN = np.where(COUNTS.max() == COUNTS, np.nan, COUNTS)
ONLY_CONTROLS = COUNTS * CONTROL[:, None]
NO_SYMBOLS = pd.DataFrame(index=GENES)
FEW = np.arange(CLEAN.n_obs) < 15
LISTED = TABLE.rename(columns=dict(zip(GENES, [f"G{i}" for i in range(7)], strict=True)))

# The words of the complaint, the data, the settings with which it arises, and those it asks for.
CHANGES_TO_THE_SETTINGS = [
    ("Remove the dataset's `symbols`, or", CLEAN, {"symbols": "name"}, {"symbols": None}),
    ("Remove the dataset's `symbols`.", build(var=NO_SYMBOLS), {"symbols": "a"}, {"symbols": None}),
    ("remove the dataset's `guide_matrix`.", CLEAN, {"guide_matrix": "a"}, {"guide_matrix": None}),
    (
        "`metadata_columns`",
        TABLE.assign(BMI=2),
        {"metadata_columns": ["BM"]},
        {"metadata_columns": ["BMI"]},
    ),
    (
        "`control` to the label of the unperturbed cells.",
        build(gene=TARGETS.mask(CONTROL, "x")),
        {},
        {"control": "x"},
    ),
    (
        "and `label`",
        build(a=TARGETS.to_numpy()[::-1], b=GUIDES),
        {"label": "a", "guide": "b"},
        {"label": "gene"},
    ),
    ("one of: gene, a", build(a=1), {"subset": {"b": 1}}, {"subset": {"a": 1}}),
    ("one of: gene, a", build(a=GUIDES), {"guide": "b"}, {"guide": "a"}),
    (
        "add values to it",
        build(a=HALF, b=~HALF),
        {"subset": {"a": True, "b": True}},
        {"subset": {"a": [True, False], "b": [True, False]}},
    ),
    (
        "removed the others, add their values",
        build(a=FEW | ~CONTROL),
        {"subset": {"a": True}},
        {"subset": {"a": [True, False]}},
    ),
    (
        "name a matrix that has them as the dataset's `matrix`",
        build(layers={"a": ONLY_CONTROLS}),
        {"matrix": "a"},
        {"matrix": "X"},
    ),
]


@pytest.mark.parametrize(("words", "data", "settings", "advised"), CHANGES_TO_THE_SETTINGS)
def test_settings_that_are_changed_as_told(words, data, settings, advised):
    assert words in complain(data, **settings)
    assert_mended(data, **settings | advised)


def with_modalities(**parts):
    return mudata.MuData({name: cells.copy() for name, cells in parts.items()})


def with_calls(calls):
    return build(gene=None, obsm={"a": calls})


GUIDE_COUNTS = ad.AnnData(9.0 * CALLS)
CALLED = ad.AnnData(9.0 * CALLS, layers={"called": 1 * CALLS.to_numpy()})
# The words of the complaint, the data, and the data once they are changed as it says.
CHANGES_TO_THE_DATA = [
    ("labels belong to these cells", build(gene=TARGETS.to_numpy()[::-1]), CLEAN),
    ("gene names to these columns", build(np.roll(COUNTS, 1, axis=1)), CLEAN),
    (
        "Check how layers/counts was made",
        build(Z_SCORES, layers={"counts": SHUFFLED}),
        build(Z_SCORES, layers={"counts": COUNTS}),
    ),
    ("Give the raw counts, or", build(np.log1p(LOGS)), CLEAN),
    ("with its raw counts", build(Z_SCORES), build(Z_SCORES, layers={"counts": COUNTS})),
    (
        "the file must be made again",
        build(Z_SCORES, layers={"a": 1.37 * DEPTHS * COUNTS}),
        build(LOGS),
    ),
    (
        "Remove any row of totals or means",
        pd.concat([TABLE, TABLE[GENES].sum().to_frame().T], ignore_index=True),
        TABLE,
    ),
    ("Correct or remove such cells", build(WITH_NAN), CLEAN),
    ("or use the raw counts", build(np.where(np.isnan(WITH_NAN), np.inf, LOGS)), CLEAN),
    ("Use a file that has their counts", build(ONLY_CONTROLS), CLEAN),
    ("give those a label", build(gene=TARGETS.mask(CONTROL)), CLEAN),
    (
        "as a DataFrame with a column for each guide",
        with_calls(9 * CALLS),
        build(gene=None, obsm={"a": 9 * CALLS, "b": CALLS}),
    ),
    (
        "as a layer of the guides' modality",
        with_modalities(rna=build(gene=None), guides=GUIDE_COUNTS),
        with_modalities(rna=build(gene=None), guides=CALLED),
    ),
]


@pytest.mark.parametrize(("words", "data", "changed"), CHANGES_TO_THE_DATA)
def test_data_that_are_changed_as_told(words, data, changed):
    assert words in complain(data)
    assert_mended(changed)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (build(Z_SCORES, layers={"counts": COUNTS, "logs": LOGS}), {"matrix": "raw"}),
        (with_modalities(prot=CLEAN), {}),
    ],
    ids=["beside z-scores", "a modality"],
)
def test_every_matrix_that_is_offered(data, settings):
    offered = complain(data, **settings).partition("`matrix` to one of: ")[2]
    for name in offered.removesuffix(".").split(", "):
        assert_mended(data, matrix=name)


def test_a_bad_value_in_every_matrix_is_not_sent_from_one_to_the_other():
    cells = build(log_normalised(WITH_NAN), layers={"counts": WITH_NAN})
    message = complain(cells)
    assert "remove such cells" in message
    assert not find_settings(message)
    screen, warned = load_with_warnings(cells[~np.isnan(WITH_NAN).any(axis=1)])
    assert (screen.n_obs, warned) == (CLEAN.n_obs - 1, "")


def test_the_matrix_with_more_genes_is_used_all_the_same():
    cells = build()
    cells.raw = build(COUNTS + 3)
    cells = cells[:, :5].copy()
    advice = find_settings(complain(cells).partition("To use it all the same")[2])
    screen, warned = load_with_warnings(cells, **advice)
    assert (screen.uns["robid"]["matrix"], warned) == ("raw/X", "")


def test_one_column_is_taken_out_of_a_subset():
    cells, subset = build(a=HALF, b=~HALF), {"a": True, "b": True}
    assert "Take one of them out" in complain(cells, subset=subset)
    screen, warned = load_with_warnings(cells, subset={"a": True}, min_cells=10)
    assert (screen.n_obs, warned) == (HALF.sum(), "")


def test_a_filter_that_leaves_no_perturbed_cell_is_removed():
    raised = build(np.where(TARGETS.to_numpy()[:, None] == np.array(GENES), 400, COUNTS))
    settings = {"knockdown_percentile": 10}
    [key] = find_keys(complain(raised, **settings).partition("is 0. Remove")[2])
    screen, warned = load_with_warnings(raised, **settings | {key: None})
    assert (screen.n_obs, warned) == (CLEAN.n_obs, "")


def test_guide_calls_that_are_stored_as_a_data_frame():
    message = complain(with_calls(CALLS.to_numpy()))
    key = re.search(r"A DataFrame of guide calls in obsm serves too, as its `(\w+)`", message)[1]
    assert "Store the calls in that form" in complain(with_calls(CALLS.to_numpy()), **{key: "a"})
    assert_mended(with_calls(CALLS), **{key: "a"})


def test_the_nested_modality_with_the_gene_expression():
    nested = with_modalities(cite=with_modalities(rna=CLEAN))
    assert "use the one with the gene expression" in complain(nested)
    assert_mended(nested["cite"])


def test_columns_that_are_named_as_the_genes():
    table = TABLE.rename(columns={gene: f"{gene}_count" for gene in GENES})
    [key] = find_keys(complain(table).partition("name them as")[2])
    names = list(table.columns[:-1])
    assert_mended_table(table, names, **{key: names})


def test_one_column_that_is_named_as_a_gene_beside_lists():
    table = LISTED.assign(embedding=list(COUNTS))
    [key] = find_keys(complain(table).partition("after all, name one of them in")[2])
    assert_mended_table(table, list(LISTED.columns[:-1]), **{key: ["G0"]})


def assert_mended_table(table, genes, **settings):
    """Its labels name none of these columns, so it opens as it would for a model."""
    with open_source(table, ReadOptions(**settings)) as source:
        assert (list(source.genes.ids), source.labels.counts()[0]) == (genes, CONTROL.sum())


DRUGS = OPAQUE.str.replace("oligo", "drug ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "control", "named"),
    [
        ("or of unmeasured genes, set", "DMSO", {}),
        (
            "its column as `label` and its controls as `control`",
            "x",
            {"label": "gene", "control": "x"},
        ),
        ("serves only to fit or evaluate a model", "control", {}),
    ],
)
def test_a_screen_of_drugs_serves_for_a_model(words, control, named):
    cells = build(gene=DRUGS.mask(CONTROL, control))
    message = complain(cells)
    assert words in message
    model = robid.fit_model(cells, "RPL5", 2, **named or find_settings(message) or {})
    assert len(model.predict(cells)) == CLEAN.n_obs


@pytest.mark.slow
def test_a_row_of_totals_is_removed_before_predicting():
    model = robid.fit_model(TABLE, "RPL5", 2)
    table = pd.concat([TABLE[GENES], TABLE[GENES].sum().to_frame().T], ignore_index=True)
    with pytest.raises(InputError, match=r"sums up the other rows.* Remove it") as refusal:
        model.predict(table)
    row = int(re.search(r"Data row (\d+)", str(refusal.value))[1])
    np.testing.assert_allclose(model.predict(table.drop(index=row - 1)), model.predict(TABLE))


def test_split_by_is_given_again():
    part = robid.load_screen(build(dose=HALF), split_by="dose")[10:]
    assert "Give the dataset's `split_by` again" in complain(part)
    screen, warned = load_with_warnings(part, split_by="dose")
    assert (list(screen.obs["perturbation"]), warned) == (list(part.obs["perturbation"]), "")


def test_a_column_of_split_by_that_is_corrected():
    cells = build(dose=HALF)
    assert "`split_by` to one of: gene, dose" in complain(cells, split_by="doze")
    screen, warned = load_with_warnings(cells, split_by="dose")
    assert (screen.obs["perturbation"].nunique(), warned) == (1 + 7 * 2, "")


@pytest.mark.slow
def test_batches_that_look_like_populations_are_adjusted_for(recwarn):
    cells = build(shift(HALF), batch=HALF)
    message = complain(cells)
    assert "mix of populations" in message
    advice = find_settings(message.partition("In a study")[2])
    quick = {"methods": ["ols"], "repeats": 1, "sensitivity": None, "planted": None}
    results = robid.run_study(cells, panel="perturbed", coverage=None, **quick, **advice)
    assert list(results.about.settings.adjust) == ["batch"]
    assert not [warning for warning in recwarn if "mix of populations" in str(warning.message)]


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("cells.h5ad", {"dataset": "cells.h5ad"}),
        ("rpe1.h5ad", {"dataset": "rpe1.h5ad"}),
        ("cells.h5ad", {"dataset": "day6", "datasets": {"day6": {"path": "cells.h5ad"}}}),
    ],
    ids=["a path", "named like a built-in dataset", "an entry of another name"],
)
def test_settings_that_go_where_the_hint_says(name, config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = save(build(second=TARGETS.to_numpy()[::-1]), Path(name))
    with pytest.raises(InputError, match="In Python such settings are keywords") as refusal:
        robid.load_screen(path)
    advice, hint = str(refusal.value).split("In the config")
    [key_and_value] = re.findall("`(.*?)`", advice)
    followed = load_config(config, find_settings(hint.replace("KEY: VALUE", key_and_value)))
    [entry] = followed.dataset
    dataset = resolve_dataset(entry, followed.datasets, tmp_path)
    assert_mended(dataset.files["source"].path, **dataset.settings.part(ReadOptions).changed())


def test_a_screen_of_another_release_is_made_again_from_its_source():
    screen = robid.load_screen(CLEAN)
    screen.uns["robid"]["format_version"] = 99
    with pytest.raises(InputError, match="format version 99") as refusal:
        robid.run_study(screen)
    [function] = find_keys(str(refusal.value))
    remade = getattr(robid, function)(CLEAN)
    assert LibraryCall.from_arguments(remade, {}).get_ready_screen().is_intact
