"""Whoever does what a refusal or a warning says gets a screen, and is not told the same again."""

import re
import shlex
import warnings
from functools import partial

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import yaml

import robid
from robid.cli import main
from robid.errors import InputError, ScreenWarning
from tests.screens.files import (
    GENES,
    IDS,
    load_with_warnings,
    log_normalised,
    save,
    small_screen,
    small_table,
)

pytestmark = pytest.mark.filterwarnings("ignore:Variable names are not unique")
CLEAN, TABLE = small_screen(), small_table()
TARGETS = CLEAN.obs["gene"].astype(str)
CONTROL = (TARGETS == "non-targeting").to_numpy()
RNG = np.random.default_rng(0)
HALF, OTHER_HALF = RNG.random((2, CLEAN.n_obs)) < 0.5
COUNTS, LOGS = CLEAN.X, log_normalised(CLEAN.X)
Z_SCORES = (LOGS - LOGS.mean(0)) / LOGS.std(0)
SHUFFLED = RNG.permutation(COUNTS)
GUIDES = TARGETS + np.where(HALF, "_1", "_2")
CALLS = pd.get_dummies(GUIDES)
DOSES = np.where(CONTROL, 0, np.where(HALF, 1, 10))
OPAQUE = "oligo" + TARGETS.map({name: str(i) for i, name in enumerate(sorted(set(TARGETS)))})


def build(x=COUNTS, var=CLEAN.var, layers=None, obsm=None, uns=None, **obs):
    """The clean screen with these parts. A column that is None is left out."""
    obs = {name: column for name, column in ({"gene": TARGETS} | obs).items() if column is not None}
    frame = pd.DataFrame(obs, CLEAN.obs_names)
    return ad.AnnData(x, frame, var.copy(), uns, obsm=obsm, layers=layers)


def shift(cells):
    """Counts in which these cells are another population."""
    return np.rint(COUNTS * np.where(cells[:, None], [2, 0.5, 2, 0.5, 2, 0.5, 1], 1))


def complain(data, **settings):
    """Return the refusal or the warnings, without the hint on where settings go."""
    try:
        return load_with_warnings(data, **settings)[1]
    except InputError as refusal:
        return str(refusal).partition(" In Python such")[0]


def read_advice(message):
    """Return the settings that a message spells out, for each sentence that has some."""
    sentences = (re.findall(r"`(\w+: .*?)`", text) for text in re.split(r"(?<=`)\. ", message))
    return [yaml.safe_load("\n".join(found)) for found in sentences if found]


# The words of the complaint, the data, and the settings with which it arises.
SPELT_OUT = {
    "a dose": ("that no control cell has", build(dose=DOSES), {}),
    "a dose that controls lack": (
        "no control cell has",
        build(dose=np.where(CONTROL, np.nan, DOSES)),
        {},
    ),
    "a dose beside split_by": (
        "no control cell has",
        build(dose=DOSES, a=HALF),
        {"split_by": "label"},
    ),
    "populations": ("mix of", build(shift(HALF), line=np.where(HALF, "K562, old", "no")), {}),
    "populations within a subset": (
        "mix of",
        build(shift(HALF), line=HALF, day=np.where(OTHER_HALF, "007", "on")),
        {"subset": {"day": "007"}, "min_cells": 5},
    ),
    "a large population without controls": (
        "mix of",
        build(shift(HALF & CONTROL), well=np.where(CONTROL, np.where(HALF, "a", "b"), None)),
        {},
    ),
    "two kinds of control": (
        "divides the controls",
        build(shift(HALF & CONTROL), gene=TARGETS.mask(CONTROL, np.where(HALF, "NT_a", "NT_b"))),
        {},
    ),
    "subset without controls": ("all the controls", build(dose=DOSES), {"subset": {"dose": 10}}),
    "subset without blank controls": (
        "all the controls",
        build(dose=np.where(CONTROL, np.nan, DOSES)),
        {"subset": {"dose": 10}},
    ),
    "subset of controls": ("all the perturbed", build(dose=DOSES), {"subset": {"dose": 0}}),
    "subset of two columns": (
        "all the controls",
        build(a=HALF | ~CONTROL, b=~HALF | ~CONTROL),
        {"subset": {"a": True, "b": True}},
    ),
    "min_cells": ("the most is 45", CLEAN, {"min_cells": 50}),
    "blank controls": ("no control", build(gene=TARGETS.mask(CONTROL), targeting=~CONTROL), {}),
    "odd controls": ("no control", build(gene=TARGETS.mask(CONTROL, "safe harbor: 1")), {}),
    "mistyped control": ("labelled 'NCT'", CLEAN, {"control": ["non-targeting", "NCT"]}),
    "several columns": ("disagree", build(second=TARGETS.to_numpy()[::-1]), {}),
    "a cytokine": ("disagree", build(gene=GUIDES, stim=np.where(HALF, "ctrl", "MALAT1")), {}),
    "several guide matrices": (
        "disagree",
        build(gene=None, obsm={"a": CALLS, "b": CALLS[::-1].set_axis(CALLS.index)}),
        {},
    ),
    "shuffled counts": ("does not match X", build(LOGS, layers={"counts": SHUFFLED}), {}),
    "partly shuffled counts": (
        "only in part",
        build(np.sqrt(LOGS), layers={"counts": np.where(HALF[:, None], COUNTS, SHUFFLED)}),
        {},
    ),
    "rival layers": ("as well", build(None, layers={"a": COUNTS, "b": COUNTS // 2}), {}),
    "corrected X": (
        "does not give the values",
        build(COUNTS * RNG.uniform(0.8, 1, COUNTS.shape), layers={"counts": COUNTS}),
        {},
    ),
    "z-scores": ("z-scored", build(Z_SCORES, layers={"cpm": np.expm1(LOGS)}), {}),
    "NaN": ("NaN", build(np.where(COUNTS > 1500, np.nan, COUNTS), layers={"logs": LOGS}), {}),
}


@pytest.mark.parametrize("case", SPELT_OUT)
def test_the_settings_that_a_message_spells_out(case):
    words, data, settings = SPELT_OUT[case]
    message = complain(data, **settings)
    assert words in message
    first, *others = read_advice(message)
    assert load_with_warnings(data, **settings | first)[1] == ""
    for advice in others if "subset" in settings else ():  # split_by, in place of the subset
        assert words not in load_with_warnings(data, **advice)[1]


@pytest.mark.parametrize("uns", [None, {"log1p": {}}], ids=["no record", "an outdated record"])
def test_either_kind_of_values_can_be_declared(uns):
    cells = build(COUNTS * 1.37, uns=uns)
    for advice in re.findall(r"`(values: \w+)`", complain(cells)):
        assert robid.load_screen(cells, **yaml.safe_load(advice)).n_obs == CLEAN.n_obs
    assert "neither whole counts" in complain(cells)


def test_a_repeated_target_is_told_its_other_column():
    cells = build(np.insert(COUNTS, 0, COUNTS[::-1, 1], 1), pd.DataFrame(index=["RPL5", *GENES]))
    [advice] = read_advice(complain(cells))
    screen, warned = load_with_warnings(cells, **advice)
    assert (warned, screen.var_names[0]) == ("", "RPL5#2")


RENAMED = build(gene=TARGETS.replace("RPL5", "RPL-5"))
MIXED = build(gene=TARGETS.mask(CONTROL & HALF, "mock"))
FEW_CONTROLS = build(gene=TARGETS.mask(CONTROL & (np.arange(CLEAN.n_obs) > 15), "wild"))
# The words of the complaint, the data, the settings with which it arises, and those it asks for.
LEFT_TO_THE_USER = [
    ("one of: gene", CLEAN, {"label": "target"}, {"label": "gene"}),
    ("one of: gene, batch", CLEAN, {"batch": "lane"}, {"batch": "batch"}),
    ("one of: X", CLEAN, {"matrix": "counts"}, {"matrix": "X"}),
    ("one of: gene_name", CLEAN, {"symbols": "name"}, {"symbols": "gene_name"}),
    ("obsm/a", build(obsm={"a": CALLS}), {"guide_matrix": "b"}, {"guide_matrix": "obsm/a"}),
    (
        "its values: '2', '1', '3'",
        CLEAN,
        {"subset": {"batch": 7}},
        {"subset": {"batch": [1, 2, 3]}},
    ),
    ("one of them out", build(a=HALF, b=~HALF), {"subset": {"a": True, "b": True}}, {"subset": {}}),
    ("no column of guides", build(which=OPAQUE), {"split_by": "guide"}, {"guide": "which"}),
    ("fewer distinct values", build(a=LOGS[:, 0], b=HALF), {"split_by": "a"}, {"split_by": "b"}),
    ("'a' is not used", build(a=HALF, b=GUIDES), {"guide": "a"}, {"guide": "b"}),
    ("Remove that", build(LOGS, uns={"log1p": {}}), {"values": "counts"}, {"values": None}),
    ("Map each", RENAMED, {}, {"rename": {"RPL-5": "RPL5"}}),
    ("or to itself", RENAMED, {}, {"rename": {"RPL-5": "RPL-5"}}),
    ("all true controls", MIXED, {}, {"control": ["non-targeting", "mock"]}),
    ("all true controls", MIXED, {}, {"control": "non-targeting"}),
    ("Several kinds", build(gene=TARGETS.mask(CONTROL & HALF, "ctrl")), {}, {"control": "ctrl"}),
    ("list them all", FEW_CONTROLS, {}, {"control": ["non-targeting", "wild"]}),
    ("`rename`", build(gene=OPAQUE), {}, {"rename": dict(zip(OPAQUE, TARGETS, strict=True))}),
    (
        "`rename`",
        build(var=pd.DataFrame(index=IDS)),
        {"label": "gene"},
        {"rename": dict(zip(GENES, IDS, strict=True))},
    ),
    ("Correct", TABLE, {"gene_columns": ["RPL6"]}, {"gene_columns": ["RPL5"]}),
]


@pytest.mark.parametrize(("words", "data", "settings", "advised"), LEFT_TO_THE_USER)
def test_the_settings_that_a_message_leaves_to_the_user(words, data, settings, advised):
    assert words in complain(data, **settings)
    assert load_with_warnings(data, **settings | advised)[1] == ""


WIDE = pd.DataFrame({"gene": TARGETS, "tokens": [range(7)] * len(COUNTS), "n": list(COUNTS)})
DEPTHS = RNG.lognormal(0, 0.4, (CLEAN.n_obs, 1))
# The words of the complaint, the data, and the data once they are changed as it says.
CHANGES_TO_THE_DATA = [
    ("numpy.expm1", build(np.log1p(LOGS)), build(np.expm1(np.log1p(LOGS)))),
    ("raw counts", build(np.log1p(np.rint(COUNTS * DEPTHS))), build(np.rint(COUNTS * DEPTHS))),
    ("logs before scaling", build(Z_SCORES), build(LOGS)),
    ("counts of all genes", build(var=CLEAN.var.assign(highly_variable=True)), CLEAN),
    ("counts as the matrix X", build(None), CLEAN),
    ("Add such a column", build(gene=None), build(gene=None, new=TARGETS)),
    ("threshold", *(build(gene=None, obsm={"a": c}) for c in (0.95 * CALLS, 0.95 * CALLS > 0.9))),
    ("Call the guides", *(build(gene=None, obsm={"a": c}) for c in (9 * CALLS, CALLS))),
    ("Transpose", TABLE[GENES].T.reset_index(), TABLE),
    ("duplicates", pd.concat([TABLE, TABLE["perturbation"]], axis=1), TABLE),
    ("remove those rows", TABLE.assign(PKM=TABLE["PKM"][1:]), TABLE[1:]),
    ("Build a matrix", WIDE, build(np.stack(WIDE["n"]))),
]


@pytest.mark.parametrize(("words", "data", "changed"), CHANGES_TO_THE_DATA)
def test_the_changes_to_the_data_that_a_message_asks_for(words, data, changed):
    assert words in complain(data)
    assert load_with_warnings(changed)[1] == ""


CSV = TABLE.to_csv(index=False)
COMMAS = "A;B;gene\n" + "1,200;3;control\n5;6;A\n" * 40
# The words of the refusal, a table's text, and that text once it is saved as the refusal says.
CHANGES_TO_THE_TEXT = [
    ("Copy or download it again", "", CSV),
    ("Add one", CSV.partition("\n")[2], CSV),
    ("one header row and the same number", CSV.replace("\n", "\n7,", 1), CSV),
    ("without thousands separators", COMMAS, COMMAS.replace("1,200", "1200")),
]


@pytest.mark.parametrize(("words", "text", "changed"), CHANGES_TO_THE_TEXT, ids=range(4))
def test_a_table_that_is_saved_again_as_told(words, text, changed, tmp_path):
    path = tmp_path / "cells.csv"
    path.write_text(text)
    assert words in complain(path)
    path.write_text(changed)
    assert load_with_warnings(path)[0].n_obs == len(changed.splitlines()) - 1


WRITERS = {"h5ad": partial(save, CLEAN), "csv.gz": TABLE.to_csv, "parquet": TABLE.to_parquet}


@pytest.mark.parametrize("ending", WRITERS)
def test_a_cut_file_that_is_copied_again(ending, tmp_path):
    path = tmp_path / f"cells.{ending}"
    WRITERS[ending](path)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert re.search("Copy (or download )?it again", complain(path))
    path.write_bytes(whole)
    assert load_with_warnings(path)[0].n_obs == CLEAN.n_obs


def test_a_table_that_gets_the_ending_of_its_real_format(tmp_path):
    path = tmp_path / "cells.h5ad"
    path.write_text(CSV)
    assert "the ending of its real format" in complain(path)
    assert load_with_warnings(path.rename(tmp_path / "cells.csv"))[0].n_obs == CLEAN.n_obs


ADJUSTABLE = {
    "batch": build(batch=np.where(TARGETS == "PKM", 0, CLEAN.obs["batch"] % 3)),
    "depth": build(np.rint(COUNTS * np.where(TARGETS == "PKM", 0.3, 1)[:, None])),
}


@pytest.mark.parametrize("what", ADJUSTABLE)
def test_adjust_is_advised_to_a_study_alone_and_ends_the_warning(what):
    cells = ADJUSTABLE[what]
    [advice] = read_advice(complain(cells))
    quick = {
        "panel": "perturbed",
        "methods": ["ols"],
        "repeats": 1,
        "sensitivity": None,
        "planted": None,
    }
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", ScreenWarning)
        robid.run_study(cells, **quick, **advice)
    assert not [warning for warning in raised if str(warning.message).startswith(f"{what}: ")]
    with pytest.warns(ScreenWarning, match=f"{what}: .*PKM") as raised:
        robid.fit_model(cells, "RPL5", 2)
    assert "adjust" not in " ".join(str(warning.message) for warning in raised)


@pytest.mark.parametrize(
    ("cells", "flags"),
    [
        (build(gene=np.where(CONTROL, "DMSO", "drug " + OPAQUE)), []),
        (build(dose=np.where(CONTROL, "no drug", "5 µM")), ["--subset", "dose=5 µM"]),
        (build(gene=np.where(HALF, "PKM", "ACTB"), drug=np.where(CONTROL, "vehicle", OPAQUE)), []),
        (build(gene=TARGETS.mask(CONTROL)), []),
    ],
    ids=["drugs", "subset", "drugs beside a column of genes", "blank controls"],
)
def test_the_flags_that_the_shell_is_told(cells, flags, tmp_path, capsys):
    command = ["inspect", str(save(cells, tmp_path / "cells.h5ad"))]
    assert main([*command, *flags]) == 1
    advice = re.findall(r"`(--[\w-]+ .*?)`", capsys.readouterr().err.partition(" Or take")[0])
    assert main([*command, *shlex.split(" ".join(advice))]) == 0
    assert f"{CONTROL.sum()}  control" in capsys.readouterr().out


def test_the_shell_is_told_the_rows_of_a_rename_table(tmp_path, capsys):
    labels = (TARGETS + "_alone_v7").replace("HIDDEN_alone_v7", "RPL5_PKM_v9").mask(CONTROL, "NT")
    command = ["inspect", str(save(build(gene=labels), tmp_path / "cells.h5ad"))]
    main(command)
    [row] = re.findall(r"`--rename` a table with the rows (\S+)\.", capsys.readouterr().out)
    (tmp_path / "rename.csv").write_text(row)
    main([*command, "--rename", str(tmp_path / "rename.csv")])
    assert "45  PKM+RPL5" in capsys.readouterr().out
